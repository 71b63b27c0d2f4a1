/* What a comparison shows, and what it cannot. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "options/options.h"
#include "reader/analysis/changes.h"

/* Adds warnings to diff->profile: of changes that could hide in the error, and of a program that
 * did not do its work. */
int wp_diff_add_doubts(struct wp_diff *diff, const struct wp_options *options,
                       struct wp_error *error);

/* Fails if a side's program did not finish as it should. */
int wp_diff_check_endings(const struct wp_diff *diff, struct wp_error *error);

/* The worst growth in a type. */
struct wp_finding {
    const char *type, *text;
    const char *function; /* whose self it is; NULL if it is the total */
    struct wp_pair pair;
    bool has_errors;
};

typedef void wp_finding_fn(void *context, const struct wp_finding *finding);

/* Tells of each type that grew by more than chance, and than the fail_over option if that is set.
 */
void wp_changes_judge(struct wp_changes *changes, wp_finding_fn *tell, void *context);

/* Both. It appends each finding's sentence, ended by a NUL. */
int wp_diff_judge(const struct wp_diff *diff, const struct wp_options *options,
                  struct wp_buffer *out, struct wp_error *error);
