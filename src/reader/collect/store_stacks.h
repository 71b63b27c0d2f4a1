/* From a store's stacks and labels to a profile's. Ordinary code, under the collector's lock. */
#pragma once

#include "reader/collect/store_reader.h"

/* The position of the totals's sample for a counter, or false for lack of memory. */
bool wp_store_stacks_counter(struct wp_store_reader *reader, const struct wp_counter_key *key,
                             uint32_t *sample);

/* The sample whose stack is one bracketed frame. `reader` and `thread` give labels, or are NULL. */
bool wp_store_stacks_named(struct wp_totals *totals, struct wp_store_reader *reader,
                           const struct wp_thread_key *thread, const char *frame, uint32_t *sample);
