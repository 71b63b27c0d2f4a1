#include "reader/collect/store_counters.h"

#include "reader/collect/store_stacks.h"
#include "reader/collect/wakes.h"
#include "store/variance.h"

static bool is_in_store(const struct wp_store_reader *reader, wp_handle handle) {
    atomic_thread_fence(memory_order_acquire); /* after what was read from the segment */
    return wp_generation_of(reader->snapshot.store->segments[wp_handle_segment(handle)].state) ==
           wp_handle_generation(handle);
}

static bool find_sample(struct wp_store_reader *reader, const struct wp_counter_key *key,
                        struct wp_read_counter *counter) {
    uint32_t sample;
    if (!wp_store_stacks_counter(reader, key, &sample) || !is_in_store(reader, counter->handle))
        return false;
    counter->sample = key->relayed ? wp_wakes_relayed_sample(reader, key, sample) : sample;
    counter->is_outdated = false;
    return true;
}

struct wp_read_counter *wp_store_counters_find(struct wp_store_reader *reader, wp_handle handle) {
    struct wp_read_counter *counters = reader->counters.items;
    /* They are mostly asked for in the order in which they came, and the map is slow when large. */
    uint32_t next = reader->last_counter_found;
    bool is_next = counters && next < reader->counters.count && counters[next].handle == handle;
    uint32_t position = is_next ? next + 1 : wp_id_map_find(&reader->counter_positions, handle);
    reader->last_counter_found = position ?: next;
    return position ? &counters[position - 1] : NULL;
}

struct wp_read_counter *wp_store_counters_find_or_overflow(struct wp_store_reader *reader,
                                                           wp_handle handle) {
    struct wp_read_counter *counter = wp_store_counters_find(reader, handle);
    if (counter || !handle ||
        (is_in_store(reader, handle) && !wp_store_reader_is_finished_with(reader, handle)))
        return counter;
    return wp_store_counters_find(reader,
                                  reader->snapshot.store->overflow[wp_handle_group(handle)]);
}

static uint32_t types_fed(const struct wp_counter_key *key, enum wp_origin origin) {
    int8_t column = wp_group_column(key->group, origin);
    bool is_wall_too = key->group == WP_GROUP_CPU && key->state == WP_STATE_RUNNING;
    return column < 0 ? 0 : 1u << column | (is_wall_too ? WICK_WALL : 0);
}

void wp_store_counters_read(struct wp_store_reader *reader, wp_handle entry) {
    struct wp_snapshot_counter stored;
    if (!wp_snapshot_counter(&reader->snapshot, wp_handle_ref(entry), &stored) ||
        !is_in_store(reader, entry))
        return;
    struct wp_read_counter fresh = {
        .handle = (entry & ~wp_handle_of(0, 0, 31, 0)) | wp_handle_of(0, 0, stored.key.group, 0),
        .types = {types_fed(&stored.key, WP_FROM_COUNT), types_fed(&stored.key, WP_FROM_AMOUNT)}};
    struct wp_read_counter *counter = wp_store_counters_find(reader, fresh.handle);
    if (!counter) {
        /* Nothing of a child's inherited heap is shown after an exec. */
        if (stored.key.is_inherited && reader->snapshot.store->ending == WP_EXECUTING)
            return;
        if (!find_sample(reader, &stored.key, &fresh))
            return;
        if (!wp_vec_push(&reader->counters, fresh) ||
            !wp_id_map_add(&reader->counter_positions, fresh.handle,
                           (uint32_t)reader->counters.count)) {
            reader->totals->all->failed = true;
            return;
        }
        counter = &reader->counters.items[reader->counters.count - 1];
    }
    for (size_t i = 0; i < 2; i++) {
        if (stored.values[i] <= counter->seen[i])
            continue;
        if (counter->is_outdated && counter->types[i])
            find_sample(reader, &stored.key, counter);
        for (uint32_t types = counter->types[i]; types; types &= types - 1)
            wp_totals_add_estimate(
                reader->totals, counter->sample, __builtin_ctz(types),
                wp_bounded(stored.values[i] - counter->seen[i]),
                wp_variance_in_units(stored.variances[i] - counter->seen_variances[i], i));
        counter->seen_variances[i] = stored.variances[i];
        counter->seen[i] = stored.values[i];
    }
}

struct summing {
    struct wp_store_reader *reader;
    double bytes, at_peak;
};

static void add_live_block(const struct wp_snapshot_block *block, void *context) {
    struct summing *summing = context;
    struct wp_read_counter *counter =
        wp_store_counters_find_or_overflow(summing->reader, block->counter);
    if (counter && wp_group_column(wp_handle_group(counter->handle), WP_FROM_LIVE_BYTES) >= 0) {
        for (size_t i = 0; block->address && i < 2; i++)
            counter->live[i] += block->values[i];
        summing->bytes += block->address ? block->values[1] : 0;
        counter->at_peak += block->is_in_peak ? block->values[1] : 0;
        summing->at_peak += block->is_in_peak ? block->values[1] : 0;
    }
}

void wp_store_counters_sum_live(struct wp_store_reader *reader) {
    enum { NOTABLE_PART = 1000 };
    for (size_t i = 0; i < reader->counters.count; i++) {
        struct wp_read_counter *counter = &reader->counters.items[i];
        counter->live[0] = counter->live[1] = counter->at_peak = 0;
    }
    struct summing summing = {.reader = reader};
    wp_snapshot_each_block(&reader->snapshot, add_live_block, &summing);
    /* A leak may have been small when it was folded. */
    for (size_t i = 0; i < reader->counters.count; i++) {
        struct wp_read_counter *counter = &reader->counters.items[i];
        struct wp_snapshot_counter stored;
        if (counter->is_outdated &&
            (counter->live[1] > summing.bytes / NOTABLE_PART ||
             counter->at_peak > summing.at_peak / NOTABLE_PART) &&
            is_in_store(reader, counter->handle) &&
            wp_snapshot_counter(&reader->snapshot, wp_handle_ref(counter->handle), &stored))
            find_sample(reader, &stored.key, counter);
    }
    wp_store_reader_forget_names(reader);
}

static bool mark_owners_of_pages(struct wp_store_reader *reader) {
    size_t count = 0;
    struct wp_mapped_range *ranges = wp_snapshot_ranges(&reader->snapshot, &count);
    for (size_t i = 0; i < reader->counters.count; i++)
        reader->counters.items[i].owns_pages = false;
    for (size_t i = 0; ranges && i < count; i++) {
        struct wp_read_counter *counter = wp_store_counters_find(reader, ranges[i].owner);
        if (counter)
            counter->owns_pages = true;
    }
    bool is_marked = ranges;
    free(ranges);
    return is_marked;
}

void wp_store_counters_sweep(struct wp_store_reader *reader) {
    if (!mark_owners_of_pages(reader))
        return;
    wp_store_counters_sum_live(reader);
    wp_id_map_free(&reader->counter_positions);
    reader->counter_positions = (struct wp_id_map){0};
    uint32_t kept = 0;
    for (size_t i = 0; i < reader->counters.count; i++) {
        struct wp_read_counter counter = reader->counters.items[i];
        /* Twice, since a block is not in the table during a realloc, or just after its sample. */
        bool is_unused = !counter.owns_pages && counter.live[0] == 0 && counter.live[1] == 0 &&
                         counter.at_peak == 0 &&
                         wp_store_reader_is_finished_with(reader, counter.handle);
        if (is_unused && counter.was_unused)
            continue;
        counter.was_unused = is_unused;
        reader->counters.items[kept++] = counter;
        reader->totals->all->failed |=
            !wp_id_map_add(&reader->counter_positions, counter.handle, kept);
    }
    reader->counters.count = kept;
}
