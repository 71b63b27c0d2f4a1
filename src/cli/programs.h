/* Finds a program as a shell would. Ordinary code. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Each fills in `path`, and returns 0 or the errno that exec would give. The first does not search.
 */
int wp_program_at(const char *name, char path[PATH_MAX]);
int wp_program_find(const char *name, char path[PATH_MAX]);

bool wp_is_runnable(const char *name);
