/* From a store's stacks and labels to a profile's. Ordinary code, under the collector's lock. */
#pragma once

#include "base/frame.h"
#include "reader/collect/store_reader.h"

/* The position of the totals's sample for a counter, or false for lack of memory. */
bool wp_store_stacks_counter(struct wp_store_reader *reader, const struct wp_counter_key *key,
                             uint32_t *sample);

/* The sample whose stack is one bracketed frame. `reader` and `thread` give labels, or are NULL. */
bool wp_store_stacks_named(struct wp_totals *totals, struct wp_store_reader *reader,
                           const struct wp_thread_key *thread, const char *frame, uint32_t *sample);

/* A thread as it was seen from outside. */
struct wp_sighted {
    struct wp_thread_key thread;
    enum wp_run_state state;
    enum wp_wait_kind wait;
    uint32_t lock; /* a string, or 0 */
    const uint32_t *locations;
    size_t depth;
};

bool wp_store_stacks_sighting(struct wp_store_reader *reader, const struct wp_sighted *seen,
                              uint32_t *sample);

uint32_t wp_marker_location(struct wp_profile *all, enum wp_marker_frame marker);
/* For code that is in no file. */
uint32_t wp_generated_location(struct wp_store_reader *reader, uint64_t address);

/* The string for a lock at a link-time address of a mapping, or with no mapping at a bare one. */
uint32_t wp_lock_name(struct wp_totals *totals, uint32_t mapping, uint64_t address, uint64_t shift);
