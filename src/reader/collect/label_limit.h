/* Which values of each label one profile keeps apart. Ordinary code, under the collector's lock. */
#pragma once

#include "pprof/id_map.h"
#include "reader/collect/totals.h"

/* Of each key's values among the samples that have a weight, max_labels stay: half for being the
 * heaviest, and then the newest. The rest are added to `folded`. False for lack of memory. */
bool wp_labels_to_fold(const struct wp_totals *totals, const double *weights,
                       struct wp_id_map *folded);

WP_INLINE uint64_t wp_label_id(const struct wp_label *label) {
    return (uint64_t)label->key << 32 | label->text;
}
