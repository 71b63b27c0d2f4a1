#include "store/reclaim.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

uint32_t wp_store_close_oldest(const struct wp_snapshot *snapshot, bool is_hurried) {
    struct wp_store *store = (struct wp_store *)snapshot->store;
    uint32_t count = snapshot->extents.segment_count, generations[WP_SEGMENTS], drained = 0;
    uint32_t current = wp_handle_generation(store->current);
    for (uint32_t segment = 1; segment < count; segment++)
        generations[segment] = wp_generation_of(store->segments[segment].state);
    for (uint32_t segment = 1; segment < count; segment++) {
        uint32_t newer = 0;
        for (uint32_t other = 1; other < count; other++)
            newer += generations[other] > generations[segment];
        if (!generations[segment] || generations[segment] >= current ||
            (!is_hurried && newer < (count - 1) / 2))
            continue;
        _Atomic uint64_t *state = &store->segments[segment].state;
        uint64_t seen = *state;
        /* Not until it succeeds: a host must not be able to keep us here. */
        if (wp_generation_of(seen) == generations[segment] &&
            atomic_compare_exchange_strong(state, &seen, seen | WP_SEGMENT_CLOSED) &&
            wp_is_drained(seen | WP_SEGMENT_CLOSED))
            drained |= 1u << segment;
    }
    return drained;
}

struct summing {
    const struct wp_snapshot *snapshot;
    uint64_t sums[WP_GROUPS][2];
};

static void add_counter(wp_ref ref, void *context) {
    struct summing *summing = context;
    struct wp_snapshot_counter counter;
    if (wp_snapshot_counter(summing->snapshot, ref, &counter))
        for (size_t i = 0; i < 2; i++)
            summing->sums[counter.key.group][i] += counter.values[i];
}

void wp_store_wipe(const struct wp_snapshot *snapshot, uint32_t segments) {
    struct wp_store *store = (struct wp_store *)snapshot->store;
    for (; segments; segments &= segments - 1) {
        uint32_t segment = (uint32_t)__builtin_ctz(segments);
        struct summing summing = {snapshot, {{0}}};
        if (!wp_snapshot_each(snapshot, segment, WP_ENTRY_COUNTER, add_counter, &summing))
            return;
        /* Any other reader sees the generation go first, and so believes no zeros. */
        store->segments[segment].state = WP_SEGMENT_CLOSED;
        for (size_t group = 0; group < WP_GROUPS; group++) {
            store->reclaimed[group].count += summing.sums[group][0];
            store->reclaimed[group].amount += summing.sums[group][1];
        }
        char *start = (char *)store + wp_segment_bounds(&snapshot->extents, segment).tries;
        size_t size = snapshot->extents.segment_size;
        if (((uintptr_t)start | size) % (size_t)getpagesize() || madvise(start, size, MADV_REMOVE))
            memset(start, 0, size);
        store->segments[segment].used = 0;
        store->segments[segment].state = 0;
    }
}
