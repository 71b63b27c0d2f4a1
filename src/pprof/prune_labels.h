/* Chooses the labels that small samples keep when a profile is pruned. Ordinary code. */
#pragma once

#include "pprof/profile.h"

/* By string: what happens to a label with that key. */
enum wp_key_fate { WP_KEY_KEPT, WP_KEY_FOLDED, WP_KEY_DROPPED };

/* Folds keys, those with the most values first, until the samples have at most `limit` sets of
 * labels. Gives the keys' fates, for the caller to free, and in `sets` a number for each sample's
 * set. NULL for lack of memory. */
uint8_t *wp_fold_keys(const struct wp_profile *profile, const uint32_t *samples, size_t count,
                      size_t limit, uint64_t *sets);
