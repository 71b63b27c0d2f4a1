/* The files that a command's operands stand for. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "options/options.h"
#include "pprof/outline.h"

struct wp_input_file {
    char *path;
    bool is_named;    /* by the user, so it must be readable; else a folder or pattern gave it */
    bool is_regular;  /* it can be read again */
    bool has_outline; /* from its header */
    struct wp_outline outline;
    dev_t device;
    ino_t inode;
};

/* A zeroed one is empty. */
struct wp_input_files {
    WP_VEC(struct wp_input_file) list;
    bool has_folder; /* or a pattern */
};

/* Adds a file, the pprof files in a folder, or the matches of a pattern. "-" is standard input. */
int wp_input_files_add(struct wp_input_files *files, const char *operand, struct wp_error *error);

/* Fails if an output, or standard output, is one of the files under any name. */
int wp_input_files_protect(const struct wp_input_files *files, const struct wp_options *options,
                           struct wp_error *error);

void wp_input_files_free(struct wp_input_files *files);
