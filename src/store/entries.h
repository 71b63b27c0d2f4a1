/* Finds entries in a store that is not trusted. Signal-safe, for this folder. */
#pragma once

#include "store/snapshot.h"

/* As far as the segment has been filled. */
WP_INLINE struct wp_segment_bounds wp_filled_bounds(const struct wp_snapshot *snapshot,
                                                    uint32_t segment) {
    struct wp_segment_bounds bounds = wp_segment_bounds(&snapshot->extents, segment);
    uint32_t used = snapshot->store->segments[segment].used;
    bounds.end = bounds.start + WP_MIN(used, bounds.end - bounds.start);
    return bounds;
}

WP_INLINE const struct wp_entry *wp_entry_within(const struct wp_snapshot *snapshot, wp_ref ref,
                                                 struct wp_segment_bounds bounds) {
    if (ref < bounds.start || ref % 8 || (uint64_t)ref + sizeof(struct wp_entry) > bounds.end)
        return NULL;
    return (const struct wp_entry *)((const char *)snapshot->store + ref);
}
