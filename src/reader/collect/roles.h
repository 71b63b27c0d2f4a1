/* What a process is for, in words that cannot be secrets. Ordinary code. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

enum { WP_ROLE_SIZE = 64 };

/* The first plain words of a title, up to any option. */
void wp_role_from_title(const char *title, char role[static WP_ROLE_SIZE]);

/* The name of the first file that exists among the arguments, without its folder, or "". `command`
 * is the first folder and then the arguments, each ended by a NUL. */
void wp_role_from_command(const char *command, size_t size, pid_t pid,
                          char role[static WP_ROLE_SIZE]);
