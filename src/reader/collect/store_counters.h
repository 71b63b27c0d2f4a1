/* Which sample each of a store's counters adds to. Ordinary code, under the collector's lock. */
#pragma once

#include "reader/collect/store_reader.h"

/* Adds what one counter of the store has grown by. */
void wp_store_counters_read(struct wp_store_reader *reader, wp_handle entry);

/* NULL for a counter that has not been read. */
struct wp_read_counter *wp_store_counters_find(struct wp_store_reader *reader, wp_handle handle);
/* The same, but the group's [overflow] stands in for one that another reader has taken back. */
struct wp_read_counter *wp_store_counters_find_or_overflow(struct wp_store_reader *reader,
                                                           wp_handle handle);

/* Sets each counter's live heap, and its part of the peak. */
void wp_store_counters_sum_live(struct wp_store_reader *reader);

/* Forgets those of finished segments to which no block refers. */
void wp_store_counters_sweep(struct wp_store_reader *reader);
