/* The recorders' side of the store. Signal-safe and re-entrant; nothing waits and nothing fails:
 * what does not fit goes under [other] or [overflow].
 *
 * A sample is written again if its segment fills up meanwhile:
 *
 *     wp_store_begin(writing, store);
 *     do
 *         key.stack = wp_store_stack(writing, frames, depth);
 *     while (!(counter = wp_store_finish(writing, key)));
 */
#pragma once

#include <stddef.h>

#include "base/frame.h"
#include "store/layout.h"
#include "store/trie.h"
#include "store/variance.h"

/* Lays a store out in `size` zeroed bytes, between WP_STORE_MIN_SIZE and WP_STORE_MAX_SIZE. The
 * ring holds `ring_capacity` events, or as many as fit in a quarter of the region. */
struct wp_store *wp_store_format(void *region, uint32_t size, uint32_t ring_capacity);

/* Before its first use: makes the handles of `old` mean nothing in it. */
void wp_store_begin_after(struct wp_store *fresh, const struct wp_store *old);

/* A sample's hold on its segment. Zero it once and use it again: beginning lets go of a hold that
 * the host jumped out of. */
struct wp_writing {
    struct wp_store *store;
    uint32_t serial, segment, generation, attempts;
    bool holds;
    bool is_short; /* no segment is free, so only a stack's leaves are kept */
    bool is_cut;   /* and this one had more */
    bool is_full;  /* something did not fit */
};

/* For entries that are never taken back. It needs no finishing. */
WP_INLINE struct wp_writing wp_store_lasting(struct wp_store *store) {
    return (struct wp_writing){.store = store};
}

void wp_store_begin(struct wp_writing *writing, struct wp_store *store);

/* The sample's counter, or 0 when it has to be written again. */
wp_handle wp_store_finish(struct wp_writing *writing, struct wp_counter_key key);

/* The same for entries that need no counter: true when they have to be written again. */
bool wp_store_again(struct wp_writing *writing);

/* These give 0 when the segment is full. */
wp_ref wp_store_add(struct wp_writing *writing, enum wp_entry_kind kind, const struct wp_key *key,
                    const void *payload, uint32_t payload_size);
wp_ref wp_store_stack(struct wp_writing *writing, const wp_frame *frames, size_t depth);

/* A label of a sample: a thread, a lock or a set. WP_REF_OTHER for a new one while no reader is
 * making room, so that what is left goes to stacks. */
wp_ref wp_store_label(struct wp_writing *writing, enum wp_entry_kind kind, const void *key,
                      size_t size);

/* An entry of this segment or of the lasting one, or 0. */
wp_ref wp_store_find(const struct wp_writing *writing, enum wp_entry_kind kind,
                     const struct wp_key *key);

/* Adds to a counter what came over the last `length` nanoseconds, and returns the counter. If its
 * segment has been taken back, its group's [overflow] stands in. */
wp_handle wp_store_count_over(struct wp_store *store, wp_handle counter, uint64_t count,
                              uint64_t amount, uint64_t length);

WP_INLINE wp_handle wp_store_count(struct wp_store *store, wp_handle counter, uint64_t count,
                                   uint64_t amount) {
    return wp_store_count_over(store, counter, count, amount, 0);
}

/* The same for what is not one sample. */
wp_handle wp_store_count_sum(struct wp_store *store, wp_handle counter, uint64_t count,
                             uint64_t amount, struct wp_variances variances);

/* Takes a sample in another group with this counter's stack and labels, and returns its counter. */
wp_handle wp_store_regroup(struct wp_store *store, wp_handle counter, enum wp_group group);

/* Whether the entry's segment is still open. For a handle that has been kept for long. */
bool wp_store_has(const struct wp_store *store, wp_handle handle);

struct wp_span {
    uint64_t id, trace[2]; /* the bytes as given; id 0 is no span */
};

/* Remembers when and in which span a wp_store_count happened, over the oldest such event. */
void wp_store_event(struct wp_store *store, wp_handle counter, uint64_t count, uint64_t amount,
                    uint64_t time, const struct wp_span *span);

/* A warning that every profile of this process will carry. */
void wp_store_note(struct wp_store *store, const char *text);

/* NULL when the store is full. */
struct wp_thread_slot *wp_store_slot(struct wp_store *store, uint32_t index);

/* The bytes that hold something. */
uint64_t wp_store_memory_used(const struct wp_store *store);
