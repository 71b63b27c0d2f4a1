/* Finds each dump a name under which it replaces nothing that should stay. Ordinary code.
 *
 * A name with a pid, a number or a time never replaces a file. The default one moves the old file
 * aside, and one that the user typed replaces it, unless that was written after we began. */
#pragma once

#include "reader/output/output_names.h"

/* One output, from dump to dump. It starts zeroed. */
struct wp_destination {
    char path[PATH_MAX]; /* written last */
    struct wp_own_files own;
    uint64_t numbered; /* a hash of the name whose highest number was looked up last */
};

struct wp_placing {
    const char *pattern;
    struct wp_naming naming;
    const char *first_program; /* of the tree; NULL for a dump that `keep` must leave alone */
    bool is_default;           /* the user gave no name */
    uint64_t began;            /* since the epoch; 0 if the name was given for this very write */
    unsigned *number;          /* the dump's, which is raised past those that exist */
};

/* Whether the names make a series: they have a pid, a number or a time. */
bool wp_placing_is_serial(const struct wp_placing *placing);

/* Whether each dump has a name of its own. */
bool wp_placing_is_for_one_dump(const struct wp_placing *placing);

/* Raises the number past an earlier run's, the first time. */
void wp_placing_continue(const struct wp_placing *placing, struct wp_destination *destination);

int wp_placing_write(const struct wp_placing *placing, struct wp_destination *destination,
                     const struct wp_buffer *bytes, struct wp_error *error);

/* For a last dump that could not be written: tries the folder where profiling began, TMPDIR and
 * /tmp. `suffix` is its format's. *error, if given, has the failure, and gets the new place.
 */
bool wp_placing_rescue(const struct wp_placing *placing, struct wp_destination *destination,
                       const char *suffix, const struct wp_buffer *bytes, struct wp_error *error);
