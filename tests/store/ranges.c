/* The table of mapped ranges, against an owner for each page. */
#include "store/ranges.h"

#include <criterion/criterion.h>

#include "base/random.h"

enum { PAGES = 64 };

static void check(uint32_t capacity) {
    struct wp_mapped_range items[PAGES];
    struct wp_range_table table = {0};
    wp_handle owners[PAGES] = {0};
    uint64_t seed = capacity;
    for (int step = 0; step < 5000; step++) {
        uint64_t start = wp_random(&seed) % PAGES, length = wp_random(&seed) % 12;
        struct wp_mapped_range range = {start, WP_MIN(start + length, (uint64_t)PAGES),
                                        wp_random(&seed) % 4 * 2};
        wp_handle highest = 0,
                  before = wp_ranges_set((struct wp_ranges){&table, items, capacity}, range);
        for (uint64_t page = range.start; page < range.end; page++) {
            highest = owners[page] ?: highest;
            owners[page] = range.owner;
        }
        cr_assert(table.is_short || before == highest);
        cr_assert(table.count <= capacity && !(table.changes & 1));
        wp_handle found[PAGES] = {0};
        for (uint32_t i = 0; i < table.count; i++) {
            cr_assert(items[i].start < items[i].end && (!i || items[i].end <= items[i - 1].start));
            for (uint64_t page = items[i].start; page < items[i].end; page++)
                found[page] = items[i].owner;
        }
        for (size_t page = 0; page < PAGES; page++)
            if (found[page] != owners[page])
                cr_assert(table.is_short && !found[page], "page %zu at step %d", page, step);
    }
    cr_assert_eq(table.is_short, capacity < PAGES);
}

Test(ranges, each_page_has_its_latest_owner) {
    check(PAGES);
}

Test(ranges, a_full_table_loses_owners_but_never_names_a_wrong_one) {
    check(4);
}
