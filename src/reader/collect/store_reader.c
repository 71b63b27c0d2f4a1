#include "reader/collect/store_reader.h"

#include <string.h>
#include <sys/mman.h>

#include "pprof/vocabulary.h"
#include "reader/collect/compaction.h"
#include "reader/collect/sleepers.h"
#include "reader/collect/store_beats.h"
#include "reader/collect/store_counters.h"
#include "reader/collect/store_modules.h"
#include "reader/collect/usage.h"

/* How much a count that only grows has grown. */
static uint64_t growth(uint64_t *seen, uint64_t now) {
    uint64_t grown = now > *seen ? now - *seen : 0;
    *seen += grown;
    return grown;
}

bool wp_store_reader_unfold(struct wp_store_reader *reader) {
    if (!reader->first_page)
        return true;
    /* From a length of 0, mremap makes a second mapping of the same file. */
    void *all =
        mremap((void *)reader->first_page, 0, reader->snapshot.extents.size, MREMAP_MAYMOVE);
    if (all != MAP_FAILED)
        reader->snapshot.store = all;
    return all != MAP_FAILED;
}

void wp_store_reader_fold(struct wp_store_reader *reader) {
    if (reader->first_page) {
        munmap((void *)reader->snapshot.store, reader->snapshot.extents.size);
        reader->snapshot.store = reader->first_page;
    }
}

void wp_store_reader_begin(struct wp_store_reader *reader) {
    const struct wp_store *store = reader->snapshot.store;
    memcpy(reader->program, store->program, sizeof reader->program - 1);
    reader->start_time = (uint64_t)wp_bounded(store->start_time);
    if (!reader->totals->start_time)
        reader->totals->start_time = reader->start_time;
    wp_store_modules_get(reader, store->executable);
    reader->offered = -1;
    wp_usage_begin(reader);
    wp_sleepers_begin(reader);
    wp_store_modules_pin_new(reader);
}

void wp_store_reader_free(struct wp_store_reader *reader) {
    wp_store_modules_free(reader);
    wp_sleepers_free(reader);
    wp_store_reader_forget_names(reader);
    free(reader->counters.items);
    free(reader->leaks.blocks.items);
    free(reader->cpu.deaf_threads.items);
    free(reader->largest.shares.items);
    wp_id_map_free(&reader->counter_positions);
    free(reader);
}

static void keep_event(struct wp_totals *totals, const struct wp_read_counter *counter,
                       const struct wp_snapshot_event *event, bool has_timestamp) {
    if (totals->events.count >= 2 * totals->event_limit) {
        size_t excess = totals->events.count - totals->event_limit;
        memmove(totals->events.items, totals->events.items + excess,
                totals->event_limit * sizeof *totals->events.items);
        totals->events.count -= excess;
        totals->events_discarded += excess;
    }
    struct wp_timed_share kept = {
        {counter->sample,
         {wp_group_column(wp_handle_group(counter->handle), WP_FROM_COUNT),
          wp_group_column(wp_handle_group(counter->handle), WP_FROM_AMOUNT)},
         {wp_bounded(event->count), wp_bounded(event->amount)},
         {0}},
        event->time,
        has_timestamp,
        event->span,
        {event->trace[0], event->trace[1]}};
    totals->all->failed |= !wp_vec_push(&totals->events, kept);
}

static void read_events(struct wp_store_reader *reader, uint64_t head) {
    struct wp_totals *totals = reader->totals;
    uint32_t capacity = reader->snapshot.extents.ring_capacity;
    uint64_t unread = growth(&reader->events_read, head), kept = 0;
    if (unread)
        totals->event_limit = WP_MAX(totals->event_limit, (size_t)capacity);
    for (uint64_t back = WP_MIN(unread, capacity); back; back--) {
        struct wp_snapshot_event event;
        const struct wp_read_counter *counter;
        if (wp_snapshot_event(&reader->snapshot, head - back, &event) &&
            (counter = wp_store_counters_find(reader, event.counter))) {
            keep_event(totals, counter, &event, reader->snapshot.store->keeps_times);
            kept++;
        }
    }
    totals->figures[WP_FIGURE_LOST_EVENTS] += unread - kept;
}

static void read_note(wp_ref ref, void *context) {
    enum { LONGEST_NOTE = 1000, MOST_NOTES = 64 };
    struct wp_store_reader *reader = context;
    struct wp_snapshot_entry entry;
    char text[LONGEST_NOTE + 1] = "";
    if (reader->totals->all->comments.count < MOST_NOTES &&
        wp_snapshot_entry(&reader->snapshot, ref, 1, 0, &entry)) {
        memcpy(text, entry.key, WP_MIN(entry.key_size, (uint32_t)LONGEST_NOTE));
        wp_profile_add_comment(reader->totals->all, WP_COMMENT_WARNING "%s", text);
    }
}

static void read_header(struct wp_store_reader *reader) {
    struct wp_totals *totals = reader->totals;
    const struct wp_store *store = reader->snapshot.store;
    totals->types_ever |= wp_types_shown(store->types_ever);
    totals->types_inside |= store->types_ever & WP_EVERY_TYPE;
    totals->types_ever_off |= store->types_ever_off;
    totals->hz = store->hz ?: totals->hz;
    totals->heap_rate = store->heap_rate ?: totals->heap_rate;
    uint64_t now[WP_FIGURES] = {[WP_FIGURE_DROPPED] = store->dropped,
                                [WP_FIGURE_TRUNCATED] = store->truncated,
                                [WP_FIGURE_TOO_DEEP] = store->too_deep,
                                [WP_FIGURE_OVERFLOWED] = store->overflowed,
                                [WP_FIGURE_IN_LOCKSTEP] = store->in_lockstep};
    for (size_t i = 0; i < WP_FIGURE_USED; i++)
        totals->figures[i] +=
            growth(&reader->figures[i], i < WP_GROUPS ? store->samples[i] : now[i]);
}

static void read_title(struct wp_store_reader *reader) {
    char title[WP_TITLE_SIZE] = "", role[WP_ROLE_SIZE];
    for (size_t i = 0; i < sizeof title - 1; i++)
        title[i] = reader->snapshot.store->title[i];
    wp_role_from_title(title, role);
    if (!strcmp(role, reader->title))
        return;
    memcpy(reader->title, role, sizeof role);
    for (size_t i = 0; i < reader->counters.count; i++)
        reader->counters.items[i].is_outdated = true;
}

static bool finish_segment(struct wp_store_reader *reader, uint32_t number) {
    struct wp_read_segment *segment = &reader->segments[number];
    if (segment->is_finished || !segment->generation)
        return false;
    segment->is_finished = true;
    for (size_t i = 0; i < reader->counters.count; i++) {
        const struct wp_read_counter *counter = &reader->counters.items[i];
        for (size_t j = 0; j < 2 && wp_handle_generation(counter->handle) == segment->generation;
             j++)
            reader->finished[wp_handle_group(counter->handle)][j] += counter->seen[j];
    }
    return true;
}

struct reading {
    struct wp_store_reader *reader;
    uint32_t segment;
};

static void read_counter(wp_ref ref, void *context) {
    const struct reading *reading = context;
    uint32_t generation = reading->reader->segments[reading->segment].generation;
    wp_store_counters_read(reading->reader, wp_handle_of(generation, reading->segment, 0, ref));
}

/* The oldest first, so that the totals know what is new. True if any is now finished. */
static bool read_segments(struct wp_store_reader *reader) {
    uint32_t count = reader->snapshot.extents.segment_count, order[WP_SEGMENTS] = {WP_LASTING};
    uint64_t states[WP_SEGMENTS] = {0};
    bool has_finished = false;
    for (uint32_t number = 1; number < count; number++) {
        states[number] = reader->snapshot.store->segments[number].state;
        uint32_t generation = wp_generation_of(states[number]), at = number;
        if (generation != reader->segments[number].generation)
            has_finished |= finish_segment(reader, number);
        if (generation > reader->segments[number].generation)
            reader->segments[number] = (struct wp_read_segment){generation, false};
        for (; at > 1 && states[order[at - 1]] > states[number]; at--)
            order[at] = order[at - 1];
        order[at] = number;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t number = order[i];
        if (i && (!reader->segments[number].generation || reader->segments[number].is_finished))
            continue;
        bool ok = wp_snapshot_each(&reader->snapshot, number, WP_ENTRY_COUNTER, read_counter,
                                   &(struct reading){reader, number});
        reader->totals->all->failed |= !ok;
        if (wp_is_drained(states[number]) && !reader->totals->all->failed)
            has_finished |= finish_segment(reader, number);
        wp_store_reader_forget_names(reader);
        if (reader->first_page && i > 1) /* so that its pages do not pile up as ours */
            madvise((void *)reader->snapshot.store, reader->snapshot.extents.ring, MADV_DONTNEED);
        wp_compact_if_large(reader->totals);
    }
    return has_finished;
}

/* What was taken back before we saw it, by another reader, goes under [overflow]. */
static void add_unseen(struct wp_store_reader *reader, uint64_t reclaimed[WP_GROUPS][2]) {
    for (size_t group = 0; group < WP_GROUPS; group++) {
        const struct wp_read_counter *overflow =
            wp_store_counters_find(reader, reader->snapshot.store->overflow[group]);
        for (size_t i = 0; overflow && i < 2; i++) {
            int8_t column = wp_group_column(group, i ? WP_FROM_AMOUNT : WP_FROM_COUNT);
            uint64_t unseen = growth(&reader->finished[group][i], reclaimed[group][i]);
            if (column < 0 || !unseen)
                continue;
            /* Nothing says how many samples it was, so it counts as one. */
            wp_totals_add_estimate(reader->totals, overflow->sample, column, wp_bounded(unseen),
                                   (double)unseen * (double)unseen);
            wp_totals_place(
                reader->totals, overflow->sample, column,
                (struct wp_time_range){(int64_t)reader->start_time, reader->beats.latest},
                wp_bounded(unseen));
            wp_profile_add_comment(reader->totals->all, WP_COMMENT_WARNING
                                   "older stacks show as " WP_FRAME_OVERFLOW
                                   " because only the process's collector still has them: use its "
                                   "profile, or raise max_memory.");
        }
    }
}

void wp_store_reader_refresh(struct wp_store_reader *reader) {
    /* These first: what is in them is in the segments as they are read next. */
    const struct wp_store *store = reader->snapshot.store;
    int64_t began = (int64_t)wp_clock(CLOCK_REALTIME);
    uint64_t head = store->ring_head, beat_head = store->beat_head, reclaimed[WP_GROUPS][2];
    for (size_t group = 0; group < WP_GROUPS; group++) {
        reclaimed[group][0] = store->reclaimed[group].count;
        reclaimed[group][1] = store->reclaimed[group].amount;
    }
    read_header(reader);
    read_title(reader);
    bool has_finished = read_segments(reader);
    wp_store_beats_read(reader, beat_head);
    wp_store_beats_spread_the_rest(reader, began);
    wp_store_reader_forget_names(reader);
    add_unseen(reader, reclaimed);
    reader->totals->all->failed |=
        !wp_snapshot_each(&reader->snapshot, WP_LASTING, WP_ENTRY_NOTE, read_note, reader);
    read_events(reader, head);
    if (has_finished) {
        wp_store_counters_sweep(reader);
        wp_store_modules_sweep(reader);
    }
}

void wp_store_reader_follow_beats(struct wp_store_reader *reader) {
    read_title(reader);
    wp_store_beats_read(reader, reader->snapshot.store->beat_head);
    wp_store_reader_forget_names(reader);
    wp_compact_if_large(reader->totals);
}
