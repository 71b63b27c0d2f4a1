#include "reader/collect/store_reader.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "pprof/vocabulary.h"
#include "reader/collect/store_stacks.h"

/* No true value is near this, and sums of corrupt ones must not overflow. */
#define LARGEST_VALUE (INT64_C(1) << 61)

static int64_t bounded(uint64_t value) {
    return (int64_t)WP_MIN(value, (uint64_t)LARGEST_VALUE);
}

static void add_value(struct wp_totals *totals, uint32_t sample, int column, int64_t amount) {
    int64_t *value = &wp_sample_values(totals->all, sample)[column];
    *value = bounded((uint64_t)(*value + amount));
}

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
    struct wp_totals *totals = reader->totals;
    const struct wp_store *store = reader->snapshot.store;
    char program[sizeof store->program];
    memcpy(program, store->program, sizeof program);
    reader->program = wp_profile_add_bytes(totals->all, program, sizeof program);
    reader->is_named = totals->processes_named < totals->max_labels;
    totals->processes_named += reader->is_named;
    if (!totals->start_time)
        totals->start_time = (uint64_t)bounded(store->start_time);
    wp_store_stacks_module(reader, store->executable);
    reader->executable = -1;
}

void wp_store_reader_free(struct wp_store_reader *reader) {
    const struct wp_profile *all = reader->totals->all;
    for (size_t i = 0; i < reader->modules.count; i++) {
        const struct wp_mapping *mapping = &all->mappings.items[reader->modules.items[i].mapping];
        wp_symbolizer_unpin(reader->totals->symbolizer, wp_profile_string(all, mapping->file),
                            wp_profile_string(all, mapping->build_id));
    }
    free(reader->counters.items);
    free(reader->modules.items);
    wp_id_map_free(&reader->counter_positions);
    wp_id_map_free(&reader->module_positions);
    wp_id_map_free(&reader->lock_names);
    free(reader);
}

static struct wp_read_counter *known_counter(struct wp_store_reader *reader, wp_ref ref) {
    uint32_t position = wp_id_map_find(&reader->counter_positions, ref);
    return position ? &reader->counters.items[position - 1] : NULL;
}

static void read_counter(wp_ref ref, void *context) {
    struct wp_store_reader *reader = context;
    struct wp_counter_key key;
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&reader->snapshot, ref, sizeof key, sizeof(struct wp_counter), &entry))
        return;
    struct wp_read_counter *counter = known_counter(reader, ref);
    if (!counter) {
        memcpy(&key, entry.key, sizeof key);
        struct wp_read_counter fresh = {.group = key.group % WP_GROUPS};
        if (!wp_store_stacks_counter(reader, &key, &fresh.sample) ||
            !wp_vec_push(&reader->counters, fresh) ||
            !wp_id_map_add(&reader->counter_positions, ref, (uint32_t)reader->counters.count)) {
            reader->totals->all->failed = true;
            return;
        }
        counter = &reader->counters.items[reader->counters.count - 1];
    }
    const struct wp_counter *stored = entry.payload;
    uint64_t now[2] = {stored->count, stored->amount};
    for (size_t i = 0; i < 2; i++) {
        int8_t column = wp_group_column(counter->group, i ? WP_FROM_AMOUNT : WP_FROM_COUNT);
        if (column >= 0)
            add_value(reader->totals, counter->sample, column,
                      bounded(growth(&counter->seen[i], now[i])));
    }
}

static void keep_event(struct wp_totals *totals, const struct wp_read_counter *counter,
                       const struct wp_snapshot_event *event) {
    if (totals->events.count >= 2 * totals->event_limit) {
        size_t excess = totals->events.count - totals->event_limit;
        memmove(totals->events.items, totals->events.items + excess,
                totals->event_limit * sizeof *totals->events.items);
        totals->events.count -= excess;
        totals->events_discarded += excess;
    }
    struct wp_timed_share kept = {{counter->sample,
                                   {wp_group_column(counter->group, WP_FROM_COUNT),
                                    wp_group_column(counter->group, WP_FROM_AMOUNT)},
                                   {bounded(event->count), bounded(event->amount)}},
                                  event->time,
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
            (counter = known_counter(reader, event.counter))) {
            keep_event(totals, counter, &event);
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
    totals->types_ever |= store->types_ever & WICK_ALL;
    totals->types_ever_off |= store->types_ever_off;
    totals->hz = store->hz ?: totals->hz;
    totals->heap_rate = store->heap_rate ?: totals->heap_rate;
    uint64_t now[WP_FIGURES] = {[WP_FIGURE_DROPPED] = store->dropped,
                                [WP_FIGURE_TRUNCATED] = store->truncated,
                                [WP_FIGURE_OVERFLOWED] = store->overflowed};
    for (size_t i = 0; i < WP_FIGURES; i++)
        totals->figures[i] +=
            growth(&reader->figures[i], i < WP_GROUPS ? store->samples[i] : now[i]);
}

void wp_store_reader_refresh(struct wp_store_reader *reader) {
    /* The ring's head first: what is before it is in the counters that are read next. */
    uint64_t head = reader->snapshot.store->ring_head;
    read_header(reader);
    reader->totals->all->failed |=
        !wp_snapshot_each(&reader->snapshot, WP_ENTRY_COUNTER, read_counter, reader) ||
        !wp_snapshot_each(&reader->snapshot, WP_ENTRY_NOTE, read_note, reader);
    read_events(reader, head);
    free(reader->frame_cache);
    reader->frame_cache = NULL;
}

static void add_live_block(wp_ref ref, double objects, double bytes, void *context) {
    struct wp_read_counter *counter = known_counter(context, ref);
    if (counter && wp_group_column(counter->group, WP_FROM_LIVE_BYTES) >= 0) {
        counter->live[0] += objects;
        counter->live[1] += bytes;
    }
}

/* Takes the counter's live heap, once wp_snapshot_each_live has summed it. False if it has none. */
static bool take_live(struct wp_read_counter *counter, struct wp_share *share) {
    if (counter->live[0] == 0 && counter->live[1] == 0)
        return false;
    *share = (struct wp_share){counter->sample,
                               {wp_group_column(counter->group, WP_FROM_LIVE_COUNT),
                                wp_group_column(counter->group, WP_FROM_LIVE_BYTES)},
                               {0}};
    for (size_t i = 0; i < 2; i++) {
        share->values[i] = llround(fmin(counter->live[i], (double)LARGEST_VALUE));
        counter->live[i] = 0;
    }
    return true;
}

/* False when the slot is empty. */
static bool read_slot(struct wp_store_reader *reader, wp_ref ref, struct wp_sleeper *thread) {
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&reader->snapshot, ref, 0, sizeof(struct wp_thread_slot), &entry))
        return false;
    const struct wp_thread_slot *slot = entry.payload;
    const struct wp_read_counter *counter = known_counter(reader, slot->counter);
    if (counter)
        *thread = (struct wp_sleeper){counter->sample, slot->waited & INT64_MAX};
    return counter;
}

static void count_thread(wp_ref ref, void *context) {
    struct wp_store_reader *reader = context;
    struct wp_sleeper sleeper;
    if (!read_slot(reader, ref, &sleeper))
        return;
    add_value(reader->totals, sleeper.sample, WP_THREADS, 1);
    if (sleeper.waited)
        reader->totals->all->failed |= !wp_vec_push(&reader->totals->sleepers, sleeper);
}

void wp_store_reader_add_gauges(struct wp_store_reader *reader) {
    const struct wp_store *store = reader->snapshot.store;
    if (store->ending == WP_EXECUTING) /* its heap is gone, though its pid lives on */
        return;
    wp_snapshot_each_live(&reader->snapshot, add_live_block, reader);
    for (size_t i = 0; i < reader->counters.count; i++) {
        struct wp_share share;
        if (take_live(&reader->counters.items[i], &share))
            for (size_t j = 0; j < 2; j++)
                add_value(reader->totals, share.sample, share.columns[j], share.values[j]);
    }
    reader->totals->all->failed |=
        !wp_snapshot_each(&reader->snapshot, WP_ENTRY_SLOT, count_thread, reader);
}

/* When there are too many, the smallest heaps go: the question is what filled memory. */
static void keep_remains(struct wp_totals *totals, struct wp_remains remains) {
    if (totals->remains.count < totals->max_labels && wp_vec_push(&totals->remains, remains))
        return;
    struct wp_remains *smallest = &remains;
    for (size_t i = 0; i < totals->remains.count; i++)
        if (totals->remains.items[i].bytes < smallest->bytes)
            smallest = &totals->remains.items[i];
    free(smallest->shares.items);
    *smallest = remains;
    totals->remains_discarded++;
}

struct last_threads {
    struct wp_store_reader *reader;
    struct wp_remains *remains;
};

static void keep_thread(wp_ref ref, void *context) {
    const struct last_threads *last = context;
    struct wp_sleeper thread;
    if (!read_slot(last->reader, ref, &thread))
        return;
    struct wp_last_share kept = {{thread.sample, {WP_THREADS, -1}, {1, 0}}, thread.waited};
    last->reader->totals->all->failed |= !wp_vec_push(&last->remains->shares, kept);
}

void wp_store_reader_leave_remains(struct wp_store_reader *reader, const char *how) {
    struct wp_totals *totals = reader->totals;
    uint32_t ending = reader->snapshot.store->ending;
    if (ending == WP_EXECUTING || !how)
        how = ending == WP_EXECUTING ? "exec" : ending == WP_EXITING ? "exit" : "unknown";
    struct wp_remains remains = {.pid = reader->pid,
                                 .how = wp_profile_add_string(totals->all, how)};
    wp_snapshot_each_live(&reader->snapshot, add_live_block, reader);
    for (size_t i = 0; i < reader->counters.count; i++) {
        struct wp_share share;
        if (take_live(&reader->counters.items[i], &share)) {
            totals->all->failed |= !wp_vec_push(&remains.shares, (struct wp_last_share){share, 0});
            remains.bytes = bounded((uint64_t)(remains.bytes + share.values[1]));
        }
    }
    wp_snapshot_each(&reader->snapshot, WP_ENTRY_SLOT, keep_thread,
                     &(struct last_threads){reader, &remains});
    if (remains.shares.count)
        keep_remains(totals, remains);
}

static void pin_module(wp_ref ref, void *context) {
    wp_store_stacks_module(context, ref);
}

void wp_store_reader_pin_modules(struct wp_store_reader *reader) {
    uint32_t used = reader->snapshot.store->arena_used;
    if (used == reader->arena_pinned || !wp_store_reader_unfold(reader))
        return;
    wp_snapshot_each(&reader->snapshot, WP_ENTRY_MODULE, pin_module, reader);
    reader->arena_pinned = used;
    wp_store_reader_fold(reader);
}
