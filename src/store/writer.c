#include "store/writer.h"

#include <string.h>

/* A set has several labels, so more sets than values are allowed. */
enum { LABEL_SETS_PER_VALUE = 8 };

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
    extents.ring =
        extents.live_map - round_to_page(extents.ring_capacity * sizeof(struct wp_event));
    extents.arena_end = extents.ring;
    return extents;
}

wp_ref wp_store_add(struct wp_store *store, enum wp_entry_kind kind, const struct wp_key *key,
                    const void *payload, uint32_t payload_size) {
    struct wp_arena arena = {(char *)store, &store->arena_used, store->extents.arena_end};
    return wp_trie_add(arena, &store->tries[kind], key, payload, payload_size);
}

static wp_ref find(const struct wp_store *store, enum wp_entry_kind kind,
                   const struct wp_key *key) {
    return wp_trie_find((const char *)store, &store->tries[kind], key);
}

static wp_ref add_counter(struct wp_store *store, const struct wp_counter_key *key) {
    return wp_store_add(store, WP_ENTRY_COUNTER, &WP_KEY(key, sizeof *key), NULL,
                        sizeof(struct wp_counter));
}

wp_ref wp_store_stack(struct wp_store *store, const wp_frame *frames, size_t depth) {
    return wp_store_add(store, WP_ENTRY_STACK, &WP_KEY(frames, depth * sizeof *frames), NULL, 0);
}

struct wp_store *wp_store_format(void *region, uint32_t size, uint32_t ring_capacity,
                                 uint32_t max_labels) {
    struct wp_store *store = region;
    store->version = WP_STORE_VERSION;
    store->extents = divide(size / WP_LIVE_PAGE * WP_LIVE_PAGE, ring_capacity);
    store->max_labels = max_labels;
    store->arena_used = sizeof *store;
    wp_ref stack = wp_store_stack(store, &(wp_frame){WP_MARK_OVERFLOW}, 1);
    for (unsigned group = 0; group < WP_GROUPS; group++)
        store->overflow[group] =
            add_counter(store, &(struct wp_counter_key){.stack = stack, .group = (uint16_t)group});
    store->magic = WP_STORE_MAGIC;
    return store;
}

static bool half_full(const struct wp_store *store) {
    return atomic_load_explicit(&store->arena_used, memory_order_relaxed) >
           store->extents.arena_end / 2;
}

static wp_ref admit(struct wp_store *store, enum wp_entry_kind kind, const struct wp_key *key,
                    enum wp_quota quota, uint32_t limit) {
    wp_ref ref = find(store, kind, key);
    if (ref)
        return ref;
    if (store->admitted[quota] >= limit || half_full(store))
        return WP_REF_OTHER;
    store->admitted[quota]++;
    return wp_store_add(store, kind, key, NULL, 0) ?: WP_REF_OTHER;
}

wp_ref wp_store_thread(struct wp_store *store, struct wp_thread_key thread) {
    struct wp_key key = WP_KEY(&thread, sizeof thread);
    wp_ref ref = admit(store, WP_ENTRY_THREAD, &key, WP_QUOTA_TIDS, store->max_labels);
    if (ref != WP_REF_OTHER)
        return ref;
    thread.tid = 0;
    return admit(store, WP_ENTRY_THREAD, &key, WP_QUOTA_NAMES, store->max_labels);
}

wp_ref wp_store_lock(struct wp_store *store, wp_frame lock) {
    struct wp_key key = WP_KEY(&lock, sizeof lock);
    /* An array of locks has a name too, so the exemption has a limit of its own. */
    uint32_t limit = store->max_labels * (wp_frame_module(lock) ? 2 : 1);
    return admit(store, WP_ENTRY_LOCK, &key, WP_QUOTA_LOCKS, limit);
}

wp_ref wp_store_label_set(struct wp_store *store, const char *pairs, size_t size) {
    return admit(store, WP_ENTRY_TEXT, &WP_KEY(pairs, size), WP_QUOTA_LABEL_SETS,
                 store->max_labels * LABEL_SETS_PER_VALUE);
}

static void drop_churning_labels(const struct wp_store *store, struct wp_counter_key *key) {
    key->thread = key->thread ? WP_REF_OTHER : 0;
    key->labels = key->labels ? WP_REF_OTHER : 0;
    if (key->lock > WP_REF_OTHER && !wp_frame_module(*(wp_frame *)wp_entry_key(store, key->lock)))
        key->lock = WP_REF_OTHER;
}

wp_ref wp_store_counter(struct wp_store *store, struct wp_counter_key key) {
    atomic_fetch_add_explicit(&store->samples[key.group], 1, memory_order_relaxed);
    wp_ref counter = 0;
    if (key.stack && half_full(store) &&
        !(counter = find(store, WP_ENTRY_COUNTER, &WP_KEY(&key, sizeof key))))
        drop_churning_labels(store, &key);
    if (counter || (key.stack && (counter = add_counter(store, &key))))
        return counter;
    atomic_fetch_add_explicit(&store->overflowed, 1, memory_order_relaxed);
    return store->overflow[key.group];
}

void wp_store_event(struct wp_store *store, wp_ref counter, uint64_t count, uint64_t amount,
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
    wp_store_add(store, WP_ENTRY_NOTE, &WP_KEY(text, strlen(text)), NULL, 0);
}

struct wp_thread_slot *wp_store_slot(struct wp_store *store, uint32_t index) {
    wp_ref ref = wp_store_add(store, WP_ENTRY_SLOT, &WP_KEY(&index, sizeof index), NULL,
                              sizeof(struct wp_thread_slot));
    return ref ? wp_entry_payload(store, ref) : NULL;
}

uint64_t wp_store_memory_used(const struct wp_store *store) {
    uint64_t events = WP_MIN(store->ring_head, store->extents.ring_capacity);
    return store->arena_used + events * sizeof(struct wp_event) +
           (uint64_t)store->live_pages * WP_LIVE_PAGE;
}
