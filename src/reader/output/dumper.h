/* Writes a source's profile to files, again and again. Ordinary code, for one thread at a time.
 *
 * With `delta`, each output has a baseline of its own that moves only when its file was written, so
 * a failed write loses nothing and a good one repeats nothing. */
#pragma once

#include "pprof/source.h"
#include "reader/output/output_names.h"

struct wp_dumper;

/* What the dumpers of one process tree have in common. The owner fills in the first two. */
struct wp_dump_tree {
    const char *first_program;
    uint64_t began; /* since the epoch */
    size_t dumps_until_trim;
    unsigned rescues;
    bool has_warned_of_keep;
};

/* The source, the options, the naming's strings and the tree must outlive it. With a NULL tree it
 * has one to itself. NULL for lack of memory. */
struct wp_dumper *wp_dumper_new(struct wp_source *source, const struct wp_options *options,
                                const struct wp_naming *naming, struct wp_dump_tree *tree);
void wp_dumper_free(struct wp_dumper *dumper);

/* Writes the next dump to every output, or only to `pattern` if that is not NULL, and logs each
 * file as information. `types` is as for a source's read. Returns the first failure; others are
 * logged. */
int wp_dumper_write(struct wp_dumper *dumper, const char *pattern, uint32_t types,
                    struct wp_error *error);

/* The same for every output, when there will be no later dump to make up for a failure. What cannot
 * be written is saved elsewhere; that is still a failure, and its text says where. */
int wp_dumper_write_last(struct wp_dumper *dumper, uint32_t types, struct wp_error *error);

/* Saves what the next dump would hold, in case we are killed before it. It goes to the first output
 * that is a file: under that name if a later dump will replace it, and else beside it until then.
 */
void wp_dumper_checkpoint(struct wp_dumper *dumper, uint32_t types);

/* Opens the files of the latest dump, before the process loses the right to. A later dump that
 * cannot be written in the usual way overwrites those. Returns how many are open. */
size_t wp_dumper_keep_files(struct wp_dumper *dumper);

/* In a forked child: closes them. */
void wp_dumper_drop_files(struct wp_dumper *dumper);
