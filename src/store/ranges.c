#include "store/ranges.h"

#include <string.h>

/* The first that starts at or below `address`. The kernel maps downwards, so most go at the end. */
static uint32_t first_from(struct wp_ranges ranges, uint32_t count, uint64_t address) {
    uint32_t low = 0, high = count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (ranges.items[middle].start <= address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct replacement {
    struct wp_mapped_range items[3];
    uint32_t count;
};

static void append(struct replacement *replacement, struct wp_mapped_range range) {
    struct wp_mapped_range *above =
        replacement->count ? &replacement->items[replacement->count - 1] : NULL;
    if (!range.owner || range.start >= range.end)
        return;
    if (above && above->owner == range.owner && above->start == range.end)
        above->start = range.start;
    else
        replacement->items[replacement->count++] = range;
}

wp_handle wp_ranges_set(struct wp_ranges ranges, struct wp_mapped_range range) {
    struct wp_mapped_range *items = ranges.items;
    uint32_t count = WP_MIN((uint32_t)ranges.table->count, ranges.capacity);
    /* These overlap it or touch it. */
    uint32_t first = first_from(ranges, count, range.end), last = first;
    wp_handle before = 0;
    for (; last < count && items[last].end >= range.start; last++)
        if (!before && items[last].start < range.end && items[last].end > range.start)
            before = items[last].owner;
    if (range.start >= range.end || (!before && !range.owner))
        return 0;

    struct replacement fresh = {.count = 0};
    if (first < last)
        append(&fresh, (struct wp_mapped_range){range.end, items[first].end, items[first].owner});
    append(&fresh, range);
    if (first < last)
        append(&fresh,
               (struct wp_mapped_range){items[last - 1].start, range.start, items[last - 1].owner});
    if (count - (last - first) + fresh.count > ranges.capacity) {
        fresh.count = ranges.capacity - count + (last - first);
        ranges.table->is_short = true;
    }
    ranges.table->changes++;
    if (fresh.count != last - first)
        memmove(items + first + fresh.count, items + last, (count - last) * sizeof *items);
    memcpy(items + first, fresh.items, fresh.count * sizeof *items);
    ranges.table->count = count - (last - first) + fresh.count;
    ranges.table->changes++;
    return before;
}
