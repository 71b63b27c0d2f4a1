#include "collect/feed.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "collect/translate.h"
#include "pprof/vocabulary.h"

/* No true value is near this, and sums of corrupt ones must not overflow. */
#define LARGEST_VALUE (INT64_C(1) << 61)

static int64_t bounded(uint64_t value) {
    return (int64_t)WP_MIN(value, (uint64_t)LARGEST_VALUE);
}

static void add_value(struct wp_tally *tally, uint32_t sample, int column, int64_t amount) {
    int64_t *value = &wp_sample_values(tally->all, sample)[column];
    *value = bounded((uint64_t)(*value + amount));
}

/* How much a count that only grows has grown. */
static uint64_t growth(uint64_t *seen, uint64_t now) {
    uint64_t grown = now > *seen ? now - *seen : 0;
    *seen += grown;
    return grown;
}

bool wp_feed_unfold(struct wp_feed *feed) {
    if (!feed->first_page)
        return true;
    /* From a length of 0, mremap makes a second mapping of the same file. */
    void *all = mremap((void *)feed->first_page, 0, feed->snapshot.extents.size, MREMAP_MAYMOVE);
    if (all != MAP_FAILED)
        feed->snapshot.store = all;
    return all != MAP_FAILED;
}

void wp_feed_fold(struct wp_feed *feed) {
    if (feed->first_page) {
        munmap((void *)feed->snapshot.store, feed->snapshot.extents.size);
        feed->snapshot.store = feed->first_page;
    }
}

void wp_feed_begin(struct wp_feed *feed) {
    struct wp_tally *tally = feed->tally;
    const struct wp_store *store = feed->snapshot.store;
    char program[sizeof store->program];
    memcpy(program, store->program, sizeof program);
    feed->program = wp_profile_add_bytes(tally->all, program, sizeof program);
    feed->is_named = tally->processes_named < tally->max_labels;
    tally->processes_named += feed->is_named;
    if (!tally->start_time)
        tally->start_time = (uint64_t)bounded(store->start_time);
    wp_translate_module(feed, store->executable);
    feed->executable = -1;
}

void wp_feed_free(struct wp_feed *feed) {
    const struct wp_profile *all = feed->tally->all;
    for (size_t i = 0; i < feed->modules.count; i++) {
        const struct wp_mapping *mapping = &all->mappings.items[feed->modules.items[i].mapping];
        wp_symbolizer_unpin(feed->tally->symbolizer, wp_profile_string(all, mapping->file),
                            wp_profile_string(all, mapping->build_id));
    }
    free(feed->counters.items);
    free(feed->modules.items);
    wp_id_map_free(&feed->counter_positions);
    wp_id_map_free(&feed->module_positions);
    wp_id_map_free(&feed->lock_names);
    free(feed);
}

static struct wp_fed_counter *known_counter(struct wp_feed *feed, wp_ref ref) {
    uint32_t position = wp_id_map_find(&feed->counter_positions, ref);
    return position ? &feed->counters.items[position - 1] : NULL;
}

static void read_counter(wp_ref ref, void *context) {
    struct wp_feed *feed = context;
    struct wp_counter_key key;
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&feed->snapshot, ref, sizeof key, sizeof(struct wp_counter), &entry))
        return;
    struct wp_fed_counter *counter = known_counter(feed, ref);
    if (!counter) {
        memcpy(&key, entry.key, sizeof key);
        struct wp_fed_counter fresh = {.group = key.group % WP_GROUPS};
        if (!wp_translate_counter(feed, &key, &fresh.sample) ||
            !wp_vec_push(&feed->counters, fresh) ||
            !wp_id_map_add(&feed->counter_positions, ref, (uint32_t)feed->counters.count)) {
            feed->tally->all->failed = true;
            return;
        }
        counter = &feed->counters.items[feed->counters.count - 1];
    }
    const struct wp_counter *stored = entry.payload;
    uint64_t now[2] = {stored->count, stored->amount};
    for (size_t i = 0; i < 2; i++) {
        int8_t column = wp_group_column(counter->group, i ? WP_FROM_AMOUNT : WP_FROM_COUNT);
        if (column >= 0)
            add_value(feed->tally, counter->sample, column,
                      bounded(growth(&counter->seen[i], now[i])));
    }
}

static void keep_event(struct wp_tally *tally, const struct wp_fed_counter *counter,
                       const struct wp_snapshot_event *event) {
    if (tally->events.count >= 2 * tally->event_limit) {
        size_t excess = tally->events.count - tally->event_limit;
        memmove(tally->events.items, tally->events.items + excess,
                tally->event_limit * sizeof *tally->events.items);
        tally->events.count -= excess;
        tally->events_discarded += excess;
    }
    struct wp_timed_share kept = {{counter->sample,
                                   {wp_group_column(counter->group, WP_FROM_COUNT),
                                    wp_group_column(counter->group, WP_FROM_AMOUNT)},
                                   {bounded(event->count), bounded(event->amount)}},
                                  event->time,
                                  event->span,
                                  {event->trace[0], event->trace[1]}};
    tally->all->failed |= !wp_vec_push(&tally->events, kept);
}

static void read_events(struct wp_feed *feed, uint64_t head) {
    struct wp_tally *tally = feed->tally;
    uint32_t capacity = feed->snapshot.extents.ring_capacity;
    uint64_t unread = growth(&feed->events_read, head), kept = 0;
    if (unread)
        tally->event_limit = WP_MAX(tally->event_limit, (size_t)capacity);
    for (uint64_t back = WP_MIN(unread, capacity); back; back--) {
        struct wp_snapshot_event event;
        const struct wp_fed_counter *counter;
        if (wp_snapshot_event(&feed->snapshot, head - back, &event) &&
            (counter = known_counter(feed, event.counter))) {
            keep_event(tally, counter, &event);
            kept++;
        }
    }
    tally->figures[WP_FIGURE_LOST_EVENTS] += unread - kept;
}

static void read_note(wp_ref ref, void *context) {
    enum { LONGEST_NOTE = 1000, MOST_NOTES = 64 };
    struct wp_feed *feed = context;
    struct wp_snapshot_entry entry;
    char text[LONGEST_NOTE + 1] = "";
    if (feed->tally->all->comments.count < MOST_NOTES &&
        wp_snapshot_entry(&feed->snapshot, ref, 1, 0, &entry)) {
        memcpy(text, entry.key, WP_MIN(entry.key_size, (uint32_t)LONGEST_NOTE));
        wp_profile_add_comment(feed->tally->all, WP_COMMENT_WARNING "%s", text);
    }
}

static void read_header(struct wp_feed *feed) {
    struct wp_tally *tally = feed->tally;
    const struct wp_store *store = feed->snapshot.store;
    tally->types_ever |= store->types_ever & WICK_ALL;
    tally->types_ever_off |= store->types_ever_off;
    tally->hz = store->hz ?: tally->hz;
    tally->heap_rate = store->heap_rate ?: tally->heap_rate;
    uint64_t now[WP_FIGURES] = {[WP_FIGURE_DROPPED] = store->dropped,
                                [WP_FIGURE_TRUNCATED] = store->truncated,
                                [WP_FIGURE_OVERFLOWED] = store->overflowed};
    for (size_t i = 0; i < WP_FIGURES; i++)
        tally->figures[i] += growth(&feed->figures[i], i < WP_GROUPS ? store->samples[i] : now[i]);
}

void wp_feed_refresh(struct wp_feed *feed) {
    /* The ring's head first: what is before it is in the counters that are read next. */
    uint64_t head = feed->snapshot.store->ring_head;
    read_header(feed);
    feed->tally->all->failed |=
        !wp_snapshot_each(&feed->snapshot, WP_ENTRY_COUNTER, read_counter, feed) ||
        !wp_snapshot_each(&feed->snapshot, WP_ENTRY_NOTE, read_note, feed);
    read_events(feed, head);
    free(feed->frame_cache);
    feed->frame_cache = NULL;
}

static void add_live_block(wp_ref ref, double objects, double bytes, void *context) {
    struct wp_fed_counter *counter = known_counter(context, ref);
    if (counter && wp_group_column(counter->group, WP_FROM_LIVE_BYTES) >= 0) {
        counter->live[0] += objects;
        counter->live[1] += bytes;
    }
}

/* Takes the counter's live heap, once wp_snapshot_each_live has summed it. False if it has none. */
static bool take_live(struct wp_fed_counter *counter, struct wp_share *share) {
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
static bool read_slot(struct wp_feed *feed, wp_ref ref, struct wp_sleeper *thread) {
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&feed->snapshot, ref, 0, sizeof(struct wp_thread_slot), &entry))
        return false;
    const struct wp_thread_slot *slot = entry.payload;
    const struct wp_fed_counter *counter = known_counter(feed, slot->counter);
    if (counter)
        *thread = (struct wp_sleeper){counter->sample, slot->waited & INT64_MAX};
    return counter;
}

static void count_thread(wp_ref ref, void *context) {
    struct wp_feed *feed = context;
    struct wp_sleeper sleeper;
    if (!read_slot(feed, ref, &sleeper))
        return;
    add_value(feed->tally, sleeper.sample, WP_THREADS, 1);
    if (sleeper.waited)
        feed->tally->all->failed |= !wp_vec_push(&feed->tally->sleepers, sleeper);
}

void wp_feed_add_gauges(struct wp_feed *feed) {
    const struct wp_store *store = feed->snapshot.store;
    if (store->ending == WP_EXECUTING) /* its heap is gone, though its pid lives on */
        return;
    wp_snapshot_each_live(&feed->snapshot, add_live_block, feed);
    for (size_t i = 0; i < feed->counters.count; i++) {
        struct wp_share share;
        if (take_live(&feed->counters.items[i], &share))
            for (size_t j = 0; j < 2; j++)
                add_value(feed->tally, share.sample, share.columns[j], share.values[j]);
    }
    feed->tally->all->failed |=
        !wp_snapshot_each(&feed->snapshot, WP_ENTRY_SLOT, count_thread, feed);
}

/* When there are too many, the smallest heaps go: the question is what filled memory. */
static void keep_remains(struct wp_tally *tally, struct wp_remains remains) {
    if (tally->remains.count < tally->max_labels && wp_vec_push(&tally->remains, remains))
        return;
    struct wp_remains *smallest = &remains;
    for (size_t i = 0; i < tally->remains.count; i++)
        if (tally->remains.items[i].bytes < smallest->bytes)
            smallest = &tally->remains.items[i];
    free(smallest->shares.items);
    *smallest = remains;
    tally->remains_discarded++;
}

struct last_threads {
    struct wp_feed *feed;
    struct wp_remains *remains;
};

static void keep_thread(wp_ref ref, void *context) {
    const struct last_threads *last = context;
    struct wp_sleeper thread;
    if (!read_slot(last->feed, ref, &thread))
        return;
    struct wp_last_share kept = {{thread.sample, {WP_THREADS, -1}, {1, 0}}, thread.waited};
    last->feed->tally->all->failed |= !wp_vec_push(&last->remains->shares, kept);
}

void wp_feed_leave_remains(struct wp_feed *feed, const char *how) {
    struct wp_tally *tally = feed->tally;
    uint32_t ending = feed->snapshot.store->ending;
    if (ending == WP_EXECUTING || !how)
        how = ending == WP_EXECUTING ? "exec" : ending == WP_EXITING ? "exit" : "unknown";
    struct wp_remains remains = {.pid = feed->pid, .how = wp_profile_add_string(tally->all, how)};
    wp_snapshot_each_live(&feed->snapshot, add_live_block, feed);
    for (size_t i = 0; i < feed->counters.count; i++) {
        struct wp_share share;
        if (take_live(&feed->counters.items[i], &share)) {
            tally->all->failed |= !wp_vec_push(&remains.shares, (struct wp_last_share){share, 0});
            remains.bytes = bounded((uint64_t)(remains.bytes + share.values[1]));
        }
    }
    wp_snapshot_each(&feed->snapshot, WP_ENTRY_SLOT, keep_thread,
                     &(struct last_threads){feed, &remains});
    if (remains.shares.count)
        keep_remains(tally, remains);
}

static void pin_module(wp_ref ref, void *context) {
    wp_translate_module(context, ref);
}

void wp_feed_pin_modules(struct wp_feed *feed) {
    uint32_t used = feed->snapshot.store->arena_used;
    if (used == feed->arena_pinned || !wp_feed_unfold(feed))
        return;
    wp_snapshot_each(&feed->snapshot, WP_ENTRY_MODULE, pin_module, feed);
    feed->arena_pinned = used;
    wp_feed_fold(feed);
}
