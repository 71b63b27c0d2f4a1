#include "store/writer.h"

#include <string.h>

enum { SMALLEST_SEGMENT = 32 << 10, SHORT_DEPTH = 6, MOST_ATTEMPTS = 4 };
enum { MOST_FOR_BEATS = 128 << 10 };

static uint32_t round_to_page(uint32_t size) {
    return (size + WP_LIVE_PAGE - 1) / WP_LIVE_PAGE * WP_LIVE_PAGE;
}

static struct wp_store_extents divide(uint32_t size, uint32_t ring_capacity) {
    struct wp_store_extents extents = {.size = size};
    uint32_t live_size = size / 8 * 3 / WP_LIVE_PAGE * WP_LIVE_PAGE;
    extents.live = size - live_size;
    extents.live_buckets = live_size / sizeof(struct wp_live_bucket);
    extents.live_map = extents.live - round_to_page(live_size / WP_LIVE_PAGE);
    extents.ring_capacity = WP_MIN(ring_capacity, size / 4 / (uint32_t)sizeof(struct wp_event));
    uint32_t ranges_size = size / 128 / WP_LIVE_PAGE * WP_LIVE_PAGE;
    extents.ranges = extents.live_map - ranges_size;
    extents.range_capacity = ranges_size / sizeof(struct wp_mapped_range);
    extents.ring = extents.ranges - round_to_page(extents.ring_capacity * sizeof(struct wp_event));
    uint32_t beats_size =
        WP_MIN(size / 128 / WP_LIVE_PAGE * WP_LIVE_PAGE, (uint32_t)MOST_FOR_BEATS);
    extents.beats = extents.ring - beats_size;
    extents.beat_capacity = beats_size / sizeof(struct wp_beat);
    extents.lasting_end = round_to_page(extents.beats / 16) + 2 * WP_LIVE_PAGE;
    uint32_t room = extents.beats - extents.lasting_end;
    uint32_t count = WP_MAX(WP_MIN(room / SMALLEST_SEGMENT, WP_SEGMENTS - 1u), 1u);
    extents.segment_size = room / count / WP_LIVE_PAGE * WP_LIVE_PAGE;
    extents.segment_count = count + 1;
    return extents;
}

static struct wp_trie *trie_of(struct wp_store *store, uint32_t segment, enum wp_entry_kind kind) {
    uint32_t tries = wp_segment_bounds(&store->extents, segment).tries;
    return &((struct wp_tries *)((char *)store + tries))->of[kind];
}

static wp_ref find_in(struct wp_store *store, uint32_t segment, enum wp_entry_kind kind,
                      const struct wp_key *key) {
    return wp_trie_find((const char *)store, trie_of(store, segment, kind), key);
}

wp_ref wp_store_find(const struct wp_writing *writing, enum wp_entry_kind kind,
                     const struct wp_key *key) {
    return find_in(writing->store, WP_LASTING, kind, key)
               ?: find_in(writing->store, writing->segment, kind, key);
}

wp_ref wp_store_add(struct wp_writing *writing, enum wp_entry_kind kind, const struct wp_key *key,
                    const void *payload, uint32_t payload_size) {
    struct wp_store *store = writing->store;
    struct wp_segment_bounds bounds = wp_segment_bounds(&store->extents, writing->segment);
    /* The end is for short stacks, and in the lasting segment for slots and then notes. */
    if (writing->segment == WP_LASTING && kind == WP_ENTRY_MODULE)
        bounds.end /= 2;
    else if (kind == WP_ENTRY_SLOT)
        bounds.end -= bounds.end / 16;
    else if (writing->segment != WP_LASTING && !writing->is_short)
        bounds.end -= store->extents.segment_size / 8;
    struct wp_arena arena = {(char *)store, &store->segments[writing->segment].used, bounds.start,
                             bounds.end};
    wp_ref ref =
        wp_trie_add(arena, trie_of(store, writing->segment, kind), key, payload, payload_size);
    writing->is_full |= !ref;
    return ref;
}

wp_ref wp_store_stack(struct wp_writing *writing, const wp_frame *frames, size_t depth) {
    wp_frame leaves[SHORT_DEPTH + 1];
    writing->is_cut = writing->is_short && depth > SHORT_DEPTH;
    if (writing->is_cut) {
        memcpy(leaves, frames, SHORT_DEPTH * sizeof *frames);
        leaves[SHORT_DEPTH] = WP_MARK_OVERFLOW;
        frames = leaves;
        depth = WP_COUNT(leaves);
    }
    return wp_store_add(writing, WP_ENTRY_STACK, &WP_KEY(frames, depth * sizeof *frames), NULL, 0);
}

static wp_handle add_counter(struct wp_writing *writing, const struct wp_counter_key *key) {
    wp_ref ref = writing->is_full
                     ? 0
                     : wp_store_add(writing, WP_ENTRY_COUNTER, &WP_KEY(key, sizeof *key), NULL,
                                    sizeof(struct wp_counter));
    return ref ? wp_handle_of(writing->generation, writing->segment, key->group, ref) : 0;
}

struct wp_store *wp_store_format(void *region, uint32_t size, uint32_t ring_capacity) {
    static _Atomic uint32_t stores_formatted;
    struct wp_store *store = region;
    store->version = WP_STORE_VERSION;
    store->serial = ++stores_formatted;
    store->extents = divide(size / WP_LIVE_PAGE * WP_LIVE_PAGE, ring_capacity);
    struct wp_writing lasting = wp_store_lasting(store);
    wp_ref stack = wp_store_stack(&lasting, &(wp_frame){WP_MARK_OVERFLOW}, 1);
    for (unsigned group = 0; group < WP_GROUPS; group++)
        store->overflow[group] = add_counter(
            &lasting, &(struct wp_counter_key){.stack = stack, .group = (uint8_t)group});
    store->generations = 1;
    store->segments[1].state = UINT64_C(1) << 32;
    store->current = wp_handle_of(1, 1, 0, 0);
    store->magic = WP_STORE_MAGIC;
    return store;
}

void wp_store_begin_after(struct wp_store *fresh, const struct wp_store *old) {
    uint32_t generation = old->generations % (WP_LAST_GENERATION / 2) + 1;
    fresh->generations = generation;
    fresh->segments[1].state = (uint64_t)generation << 32;
    fresh->current = wp_handle_of(generation, 1, 0, 0);
}

WP_INLINE bool is_open(uint64_t state, wp_handle handle) {
    return wp_generation_of(state) == wp_handle_generation(handle) && !(state & WP_SEGMENT_CLOSED);
}

bool wp_store_has(const struct wp_store *store, wp_handle handle) {
    return is_open(store->segments[wp_handle_segment(handle)].state, handle);
}

static bool hold(struct wp_store *store, wp_handle handle) {
    _Atomic uint64_t *state = &store->segments[wp_handle_segment(handle)].state;
    for (uint64_t seen = atomic_load_explicit(state, memory_order_relaxed); is_open(seen, handle);)
        if (atomic_compare_exchange_weak(state, &seen, seen + 1))
            return true;
    return false;
}

static void let_go(struct wp_writing *writing) {
    bool holds = writing->holds;
    writing->holds = false;
    atomic_signal_fence(memory_order_seq_cst); /* a jump from here must not let go twice */
    if (holds)
        writing->store->segments[writing->segment].state--;
}

/* The current segment is never closed, so only one that has just been replaced can fail us. */
static void enter_current(struct wp_writing *writing) {
    struct wp_store *store = writing->store;
    wp_handle current = store->current;
    while (!hold(store, current) && current != store->current)
        current = store->current;
    writing->segment = wp_handle_segment(current);
    writing->generation = wp_handle_generation(current);
    writing->is_full = false;
    atomic_signal_fence(memory_order_seq_cst);
    writing->holds = true;
}

void wp_store_begin(struct wp_writing *writing, struct wp_store *store) {
    if (writing->store == store && writing->serial == store->serial)
        let_go(writing);
    *writing = (struct wp_writing){.store = store, .serial = store->serial};
    enter_current(writing);
}

/* False if the full segment has no successor. */
static bool move_on(struct wp_store *store, wp_handle full) {
    for (uint32_t segment = 1; segment < store->extents.segment_count; segment++) {
        _Atomic uint64_t *state = &store->segments[segment].state;
        if (*state || store->current != full || store->generations > WP_LAST_GENERATION - 1024)
            continue;
        uint32_t generation = ++store->generations;
        uint64_t free = 0, claimed = (uint64_t)generation << 32;
        wp_handle expected = full;
        if (atomic_compare_exchange_strong(state, &free, claimed) &&
            !atomic_compare_exchange_strong(&store->current, &expected,
                                            wp_handle_of(generation, segment, 0, 0)))
            atomic_compare_exchange_strong(state, &claimed, 0);
    }
    return store->current != full;
}

/* A reader keeps half of the segments free. */
static bool is_starved(const struct wp_writing *writing) {
    const struct wp_store *store = writing->store;
    uint32_t count = store->extents.segment_count, free = 0;
    for (uint32_t segment = 1; segment < count; segment++)
        free += !atomic_load_explicit(&store->segments[segment].state, memory_order_relaxed);
    return free < count / 4 ||
           (!free && store->segments[writing->segment].used > store->extents.segment_size / 2);
}

wp_ref wp_store_label(struct wp_writing *writing, enum wp_entry_kind kind, const void *key,
                      size_t size) {
    return find_in(writing->store, writing->segment, kind, &WP_KEY(key, size))
               ?: is_starved(writing) ? WP_REF_OTHER
                                      : wp_store_add(writing, kind, &WP_KEY(key, size), NULL, 0);
}

bool wp_store_again(struct wp_writing *writing) {
    let_go(writing);
    if (!writing->is_full || writing->is_short || ++writing->attempts == MOST_ATTEMPTS)
        return false;
    writing->is_short =
        !move_on(writing->store, wp_handle_of(writing->generation, writing->segment, 0, 0));
    enter_current(writing);
    return true;
}

wp_handle wp_store_finish(struct wp_writing *writing, struct wp_counter_key key) {
    struct wp_store *store = writing->store;
    wp_handle counter = add_counter(writing, &key);
    if (wp_store_again(writing))
        return 0;
    atomic_fetch_add_explicit(&store->samples[key.group], 1, memory_order_relaxed);
    if (!counter || writing->is_cut)
        atomic_fetch_add_explicit(&store->overflowed, 1, memory_order_relaxed);
    /* The last is for a child that was forked in mid-sample, and sees a store of zeros. */
    return counter ?: store->overflow[key.group] ?: wp_handle_of(0, WP_LASTING, key.group, 8);
}

wp_handle wp_store_regroup(struct wp_store *store, wp_handle counter, enum wp_group group) {
    /* Its segment may have filled since, but for the end. */
    struct wp_writing writing = {.store = store,
                                 .segment = wp_handle_segment(counter),
                                 .generation = wp_handle_generation(counter),
                                 .holds = hold(store, counter),
                                 .is_short = true};
    struct wp_counter_key key = {0};
    if (writing.holds)
        memcpy(&key, wp_entry_key(store, wp_handle_ref(counter)), sizeof key);
    key.group = (uint8_t)group;
    writing.is_full = !writing.holds;
    return wp_store_finish(&writing, key);
}

static void add_beat(struct wp_store *store, wp_handle counter, uint64_t count, uint64_t amount,
                     uint64_t length) {
    if (!store->extents.beat_capacity)
        return;
    uint64_t position = store->beat_head++;
    struct wp_beat *beat = (struct wp_beat *)((char *)store + store->extents.beats) +
                           position % store->extents.beat_capacity;
    atomic_store_explicit(&beat->sequence, 0, memory_order_relaxed);
    atomic_store_explicit(&beat->length,
                          (uint32_t)WP_MIN(length / WP_BEAT_UNIT, (uint64_t)UINT32_MAX),
                          memory_order_release);
    atomic_store_explicit(&beat->counter, counter, memory_order_release);
    atomic_store_explicit(&beat->count, count, memory_order_release);
    atomic_store_explicit(&beat->amount, amount, memory_order_release);
    atomic_store_explicit(&beat->until, wp_clock(CLOCK_REALTIME), memory_order_release);
    atomic_store_explicit(&beat->sequence, (uint32_t)position + 1, memory_order_release);
}

static wp_handle grow_counter(struct wp_store *store, wp_handle counter, uint64_t count,
                              uint64_t amount, struct wp_variances variances, uint64_t length) {
    if (!count && !amount)
        return counter;
    bool holds = hold(store, counter);
    if (!holds) {
        counter = store->overflow[wp_handle_group(counter)];
        store->overflowed++;
    }
    struct wp_counter *values =
        (struct wp_counter *)((char *)wp_entry_key(store, wp_handle_ref(counter)) +
                              sizeof(struct wp_counter_key));
    if (variances.count)
        atomic_fetch_add_explicit(&values->variances[0], variances.count, memory_order_relaxed);
    if (variances.amount)
        atomic_fetch_add_explicit(&values->variances[1], variances.amount, memory_order_relaxed);
    if (count)
        atomic_fetch_add_explicit(&values->count, count, memory_order_relaxed);
    if (amount)
        atomic_fetch_add_explicit(&values->amount, amount, memory_order_relaxed);
    if (holds)
        store->segments[wp_handle_segment(counter)].state--;
    add_beat(store, counter, count, amount, length);
    return counter;
}

wp_handle wp_store_count_over(struct wp_store *store, wp_handle counter, uint64_t count,
                              uint64_t amount, uint64_t length) {
    uint32_t rate = atomic_load_explicit(&store->heap_rate, memory_order_relaxed);
    return grow_counter(store, counter, count, amount,
                        wp_variances_of(wp_handle_group(counter), count, amount, rate), length);
}

wp_handle wp_store_count_sum(struct wp_store *store, wp_handle counter, uint64_t count,
                             uint64_t amount, struct wp_variances variances) {
    return grow_counter(store, counter, count, amount, variances, 0);
}

void wp_store_event(struct wp_store *store, wp_handle counter, uint64_t count, uint64_t amount,
                    uint64_t time, const struct wp_span *span) {
    if (!store->extents.ring_capacity)
        return;
    uint64_t position = store->ring_head++;
    struct wp_event *event = (struct wp_event *)((char *)store + store->extents.ring) +
                             position % store->extents.ring_capacity;
    event->sequence = 0;
    atomic_store_explicit(&event->counter, counter, memory_order_release);
    atomic_store_explicit(&event->count, count, memory_order_release);
    atomic_store_explicit(&event->amount, amount, memory_order_release);
    atomic_store_explicit(&event->time, time, memory_order_release);
    atomic_store_explicit(&event->span, span->id, memory_order_release);
    atomic_store_explicit(&event->trace[0], span->trace[0], memory_order_release);
    atomic_store_explicit(&event->trace[1], span->trace[1], memory_order_release);
    atomic_store_explicit(&event->sequence, position + 1, memory_order_release);
}

void wp_store_note(struct wp_store *store, const char *text) {
    struct wp_writing lasting = wp_store_lasting(store);
    wp_store_add(&lasting, WP_ENTRY_NOTE, &WP_KEY(text, strlen(text)), NULL, 0);
}

struct wp_thread_slot *wp_store_slot(struct wp_store *store, uint32_t index) {
    struct wp_writing lasting = wp_store_lasting(store);
    wp_ref ref = wp_store_add(&lasting, WP_ENTRY_SLOT, &WP_KEY(&index, sizeof index), NULL,
                              sizeof(struct wp_thread_slot));
    return ref ? wp_entry_payload(store, ref) : NULL;
}

uint64_t wp_store_memory_used(const struct wp_store *store) {
    uint64_t events = WP_MIN(store->ring_head, store->extents.ring_capacity);
    uint64_t used = sizeof *store;
    for (size_t segment = 0; segment < WP_SEGMENTS; segment++)
        used += store->segments[segment].used;
    used += WP_MIN(store->beat_head, store->extents.beat_capacity) * sizeof(struct wp_beat);
    return used + events * sizeof(struct wp_event) + (uint64_t)store->live_pages * WP_LIVE_PAGE;
}
