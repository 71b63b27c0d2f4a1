/* Writing the file that a user named, with the result that the shell's > would have. Ordinary code.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

/* Replaces a regular file atomically: a failure leaves the old one and nothing else. It keeps its
 * mode and owner, and a link to it stays. A device, a pipe or one of our descriptors is written in
 * place, and "-" is standard output. */
int wp_file_write(const char *path, const void *bytes, size_t size, struct wp_error *error);

struct wp_file_owner {
    uid_t user;
    gid_t group;
    int umask;       /* -1 for ours */
    bool chose_name; /* so another user's file of that name must stay */
};

/* The same, on behalf of a process that may have fewer rights than we do. A new file becomes
 * `owner`'s, and nobody's link is followed to what is not theirs. NULL stands for ourselves. */
int wp_file_write_for(const struct wp_file_owner *owner, const char *path, const void *bytes,
                      size_t size, struct wp_error *error);

/* Says whether wp_file_write can be expected to succeed, and creates nothing. */
int wp_file_check_writable(const char *path, struct wp_error *error);

/* The descriptor of ours that a name such as "-", /dev/stderr or /dev/fd/3 stands for, or -1. */
int wp_file_descriptor_named(const char *path);
