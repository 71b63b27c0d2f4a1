#include "heap/filter.h"

#include "base/pages.h"
#include "store/live.h"

enum {
    FIRST_BITS = 14,
    SPARSE_UNTIL_BITS = 20,
    LAST_BITS = 26,
    SATURATED = 255,
    SHIFT_ROOM = 32,
};

_Atomic wp_filter wp_current_filter;
static _Atomic wp_filter growing_filter;

static unsigned bits_of(wp_filter filter) {
    return 32 - (unsigned)(filter & 31);
}

static wp_filter create(void *address, unsigned bits) {
    void *counters = wp_pages_unforked(address, ((size_t)1 << bits) + SHIFT_ROOM);
    return counters ? (uintptr_t)counters + (32 - bits) : 0;
}

bool wp_filter_reset(void) {
    wp_filter old = wp_current_filter;
    wp_filter fresh = create((void *)(old & -(uintptr_t)SHIFT_ROOM), FIRST_BITS);
    growing_filter = 0;
    if (fresh)
        wp_current_filter = fresh;
    return fresh;
}

static void step(wp_filter filter, uintptr_t address, int by) {
    _Atomic uint8_t *counter = wp_filter_counter(filter, address);
    uint8_t count = *counter;
    while (count != SATURATED && count + by >= 0 &&
           !atomic_compare_exchange_weak(counter, &count, (uint8_t)(count + by))) {
    }
}

/* While a filter grows, an address is counted in the new one by the sweep, here, or both. */
void wp_filter_add(uintptr_t address) {
    wp_filter growing = growing_filter, current = wp_current_filter;
    step(current, address, 1);
    if (growing && growing != current)
        step(growing, address, 1);
}

void wp_filter_remove(wp_filter filter, uintptr_t address) {
    step(filter, address, -1);
}

bool wp_filter_crowded(const struct wp_store *store) {
    /* One false yes in 128 while the filter is small; one in 32 once its size costs more. */
    unsigned bits = bits_of(wp_current_filter);
    return bits < LAST_BITS &&
           store->live_count > 1u << (bits - (bits < SPARSE_UNTIL_BITS ? 7 : 5));
}

static void count_in_growing(uint64_t address, void *unused) {
    (void)unused;
    step(growing_filter, (uintptr_t)address, 1);
}

void wp_filter_grow(struct wp_store *store) {
    wp_filter larger = create(NULL, bits_of(wp_current_filter) + 2);
    if (!larger)
        return;
    growing_filter = larger;
    wp_live_each(store, count_in_growing, NULL);
    /* The old one stays: a thread may be about to read it. All of them are a third of the new. */
    wp_current_filter = larger;
    growing_filter = 0;
}
