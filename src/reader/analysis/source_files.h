/* Finds and reads the source files that a profile names. Ordinary code.
 *
 * A profile may name any path. So only regular text files of a limited size are read, and only if
 * their real names, after links, are those of source code. */
#pragma once

#include "options/options.h"
#include "reader/analysis/stacks.h"

struct wp_source_file {
    const char *path; /* where it was found, or else as the profile has it */
    /* For scripts: found, missing, unreadable, not_source, too_large; or, if it was read but its
     * lines may have moved, newer_than_binary or newer_than_profile. */
    const char *state;
    const char *problem; /* what follows the path in a sentence, with a remedy; "" if found */
    int32_t line_count;  /* 0 if it was not read */

    uint32_t file, binary; /* strings of the profile */
    char *found;
    struct wp_buffer text;
    WP_VEC(uint32_t) starts;
};

/* Set the first two, and zero the rest. */
struct wp_source_files {
    struct wp_stacks *stacks;
    const struct wp_options *options; /* for source_path */

    WP_VEC(struct wp_source_file *) list;
    struct wp_index index;
    size_t bytes;
};

/* The file (a site's, so a string of the profile) of the function with this name. It is read once,
 * and lasts until wp_source_files_free. Never NULL. */
const struct wp_source_file *wp_source_file_of(struct wp_source_files *files, uint32_t name,
                                               uint32_t file);
void wp_source_files_free(struct wp_source_files *files);

/* Appends a line, counted from 1, as UTF-8 with no control characters: tabs become spaces, and a
 * very long line is cut. Appends nothing if there is no such line. */
void wp_put_source_line(struct wp_buffer *out, const struct wp_source_file *source, int32_t line);

struct wp_line_range {
    int32_t first, last;
};

/* Widens the range of a function's sampled lines to the whole function, as far as the debug
 * information and the indentation tell. The result holds `sampled`, even beyond the file's end. */
struct wp_line_range wp_function_range(const struct wp_source_files *files,
                                       const struct wp_source_file *source, uint32_t name,
                                       struct wp_line_range sampled);
