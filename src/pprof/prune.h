/* Makes a profile smaller without changing its totals. Ordinary code.
 *
 * The heaviest samples stay as they are. The others lose the labels that have the most values, and
 * if that is not enough, small stacks end in [pruned] below the callers that they share. */
#pragma once

#include "pprof/copy.h"

/* Raises each weight to the largest share that its row has of any column. */
void wp_weigh_by_share(const int64_t *values, size_t rows, size_t columns, double *weights);

/* The positions of the samples, by the largest share that each has of any column. The caller frees
 * the array; NULL for lack of memory. */
uint32_t *wp_heaviest_first(const struct wp_profile *profile);

/* What became of one sample. */
struct wp_fate {
    uint32_t position; /* in the smaller profile */
    bool lost_frames, lost_labels;
};

/* Copies the header, the columns and at most `limit` samples, or one. `fates` has room for each
 * sample. Returns how many label values are gone. Running out of memory sets `to->failed`. */
size_t wp_prune_into(struct wp_copy *copy, const double *weights, size_t limit,
                     struct wp_fate *fates);

/* A copy with at most `limit` samples, or one, weighed by share. NULL for lack of memory. */
struct wp_profile *wp_prune(const struct wp_profile *profile, size_t limit);
