/* Makes a profile smaller without changing its totals. Ordinary code. */
#pragma once

#include "pprof/profile.h"

#define WP_FRAME_PRUNED "[pruned]"

/* The positions of the samples, by the largest share that each has of any column. The caller frees
 * the array; NULL for lack of memory. */
uint32_t *wp_heaviest_first(const struct wp_profile *profile);

/* A copy with at most `limit` samples, or one. The lightest stacks become one [pruned]
 * frame, and keep their labels while there is room. NULL for lack of memory. */
struct wp_profile *wp_prune(const struct wp_profile *profile, size_t limit);
