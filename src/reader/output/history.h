/* The dumps that runs have left in a folder, and the `keep` option's removal of the oldest.
 * Ordinary code.
 *
 * A dump is known for ours by a mark in the digits of its time below the millisecond, which follows
 * from its pattern, name and size. That works for every format and needs no list beside the files.
 * A file that was renamed, changed or touched has lost the mark, and stays. */
#pragma once

#include <dirent.h>

#include "base/vec.h"
#include "reader/output/output_names.h"

/* The time to give a dump that is written now. `program` is the first of its tree. */
uint64_t wp_history_mark(const char *pattern, const char *program, const char *path, size_t size);

/* Gathers the dumps of each output, so that the limits hold for all together. Zeroed, it is empty.
 */
struct wp_past_dumps {
    WP_VEC(struct wp_past_dump) dumps;
    WP_VEC(DIR *) folders;
    struct wp_buffer names;
    uint64_t size;
    struct wp_error failure; /* why a limit may not hold; it outlasts the trimming */
};

/* Adds the pattern's dumps from the folder of `latest`, which is the one just written, and stays.
 * `is_serial` says whether that was given a mark. */
void wp_past_dumps_add(struct wp_past_dumps *history, const char *pattern, const char *program,
                       const char *latest, bool is_serial, const struct wp_file_owner *owner);

/* Removes what is beyond the limits and frees the history. Returns how many dumps are left. */
size_t wp_past_dumps_trim(struct wp_past_dumps *history, struct wp_age_and_size limits);
