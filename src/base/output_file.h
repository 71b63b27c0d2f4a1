/* Writing the file that a user named, with the result that the shell's > would have. Ordinary code.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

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

/* The last few files that a writer made, as it left them. Zeroed, it has made none. */
struct wp_own_files {
    uint64_t versions[8];
    unsigned next;
};

bool wp_own_files_has(const struct wp_own_files *own, const struct stat *file);
/* For a file that was written by other means. */
void wp_own_files_add(struct wp_own_files *own, const struct stat *file);

#define WP_ASIDE_SUFFIX ".old"

/* Zeroed, these are the terms of wp_file_write. */
struct wp_file_terms {
    /* On behalf of a process that may have fewer rights than we do. A new file becomes the owner's,
     * and nobody's link is followed to what is not theirs. */
    const struct wp_file_owner *owner;

    /* What becomes of a regular file that has the name. One of `own` is replaced. Another stays,
     * and the result is -EEXIST, with `spares_all` or if it was filled after `spares_since`. */
    struct wp_own_files *own;
    bool spares_all;
    uint64_t spares_since; /* since the epoch, or 0 */
    bool moves_aside;      /* one that does not stay gets WP_ASIDE_SUFFIX */

    bool is_private;   /* for a shared folder: mode 600, and anything but a file is -EEXIST */
    uint64_t modified; /* the new file's time since the epoch, or 0 for now */
};

int wp_file_write_on(const struct wp_file_terms *terms, const char *path, const void *bytes,
                     size_t size, struct wp_error *error);

/* Opens the folder that `path` is in, for reading, with the same care for `owner`, who may be NULL.
 * Returns the descriptor, or -1. */
int wp_file_open_folder_of(const struct wp_file_owner *owner, const char *path);

/* Says whether wp_file_write can be expected to succeed, and creates nothing. */
int wp_file_check_writable(const char *path, struct wp_error *error);

/* The descriptor of ours that a name such as "-", /dev/stderr or /dev/fd/3 stands for, or -1. */
int wp_file_descriptor_named(const char *path);

/* Whether an output names the regular file that an input does, for which "-" is standard input. */
bool wp_file_is_input(const char *output, const char *input);
