/* Which addresses were mapped by whom. Signal-safe, for one writer at a time. */
#pragma once

#include "store/layout.h"

struct wp_ranges {
    struct wp_range_table *table;
    struct wp_mapped_range *items;
    uint32_t capacity;
};

WP_INLINE struct wp_ranges wp_store_ranges(struct wp_store *store) {
    return (struct wp_ranges){&store->range_table,
                              (struct wp_mapped_range *)((char *)store + store->extents.ranges),
                              store->extents.range_capacity};
}

/* Gives these addresses to `range.owner`, or with 0 to nobody. Returns who had the highest of them
 * that had an owner, or 0. */
wp_handle wp_ranges_set(struct wp_ranges ranges, struct wp_mapped_range range);
