/* Adds profiles up, one at a time. Ordinary code.
 *
 * The sum has every input's columns, matched by name, with units converted where they differ. A
 * binary that was loaded at several addresses becomes one mapping. The time is the earliest, the
 * duration the sum and the period the largest; the counts in comments add up. It knows nothing of
 * what overlaps: reader/analysis/history_plan.h does. */
#pragma once

#include "base/error.h"
#include "pprof/copy.h"
#include "pprof/limits.h"
#include "pprof/profile.h"

/* A zeroed merge is empty. */
struct wp_merge {
    struct wp_profile *sum; /* NULL until the first profile is added */
    struct wp_sizes totals;
    struct wp_index binaries; /* the sum's mappings, whatever their address */
    uint64_t run_of_levels;
    bool mixes_levels;
};

/* After a failure the sum is partial, and only wp_merge_free is of use. */
int wp_merge_add(struct wp_merge *merge, const struct wp_profile *profile, struct wp_error *error);

/* What to take of a profile. */
struct wp_portion {
    /* Changes a copy of the sample's values to those that it adds, and calls wp_copy_load; or
     * returns false to leave it out. It may edit what it has loaded. */
    bool (*load)(struct wp_portion *portion, struct wp_copy *copy, size_t sample, int64_t *values);
    int sign; /* of the counts in comments: 1 or -1. Other comments are taken only with 1. */
};

int wp_merge_add_portion(struct wp_merge *merge, const struct wp_profile *profile,
                         struct wp_portion *portion, struct wp_error *error);

/* Gives the sum to the caller and leaves the merge empty. */
struct wp_profile *wp_merge_finish(struct wp_merge *merge);
void wp_merge_free(struct wp_merge *merge);

/* The unit in which two can be added up, and what each must be multiplied by; NULL if none. */
const char *wp_common_unit(const char *a, const char *b, int64_t *a_factor, int64_t *b_factor);
