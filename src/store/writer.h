/* The recorders' side of the store. Signal-safe and re-entrant; nothing waits and nothing fails:
 * what does not fit goes under [other] or [overflow]. */
#pragma once

#include <stddef.h>

#include "base/frame.h"
#include "store/layout.h"
#include "store/trie.h"

/* Lays a store out in `size` zeroed bytes, between WP_STORE_MIN_SIZE and WP_STORE_MAX_SIZE. The
 * ring holds `ring_capacity` events, or as many as fit in a quarter of the region. */
struct wp_store *wp_store_format(void *region, uint32_t size, uint32_t ring_capacity,
                                 uint32_t max_labels);

/* wp_trie_add in the store. 0 when it is full. */
wp_ref wp_store_add(struct wp_store *store, enum wp_entry_kind kind, const struct wp_key *key,
                    const void *payload, uint32_t payload_size);

/* 0 when the store is full. */
wp_ref wp_store_stack(struct wp_store *store, const wp_frame *frames, size_t depth);

/* Labels. Each gives WP_REF_OTHER once its kind has max_labels values. A lock in a module is
 * exempt: it has a name, and a program has only so many. */
wp_ref wp_store_thread(struct wp_store *store, struct wp_thread_key thread);
wp_ref wp_store_lock(struct wp_store *store, wp_frame lock);
wp_ref wp_store_label_set(struct wp_store *store, const char *pairs, size_t size);

/* The counter for one sample; never 0. Once half the arena is used, new combinations lose the
 * labels that churn, so that only new stacks can fill the rest. */
wp_ref wp_store_counter(struct wp_store *store, struct wp_counter_key key);

WP_INLINE void wp_store_count(struct wp_store *store, wp_ref counter, uint64_t count,
                              uint64_t amount) {
    struct wp_counter *values =
        (struct wp_counter *)((char *)wp_entry_key(store, counter) + sizeof(struct wp_counter_key));
    if (count)
        atomic_fetch_add_explicit(&values->count, count, memory_order_relaxed);
    if (amount)
        atomic_fetch_add_explicit(&values->amount, amount, memory_order_relaxed);
}

struct wp_span {
    uint64_t id, trace[2]; /* the bytes as given; id 0 is no span */
};

/* Remembers when and in which span a wp_store_count happened, over the oldest such event. */
void wp_store_event(struct wp_store *store, wp_ref counter, uint64_t count, uint64_t amount,
                    uint64_t time, const struct wp_span *span);

/* A warning that every profile of this process will carry. */
void wp_store_note(struct wp_store *store, const char *text);

/* NULL when the store is full. */
struct wp_thread_slot *wp_store_slot(struct wp_store *store, uint32_t index);

/* The bytes that hold something. */
uint64_t wp_store_memory_used(const struct wp_store *store);
