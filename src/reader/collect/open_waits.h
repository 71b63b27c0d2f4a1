/* The waits that have not ended, who holds their locks, and which are deadlocks. Ordinary code,
 * under the collector's lock. They go by the last look at each process's threads. */
#pragma once

#include "reader/collect/store_reader.h"

/* Finds the holders and the deadlocks. Returns whether another look would settle something. */
bool wp_open_waits_examine(struct wp_totals *totals);

/* Appends a process's waits. Returns whether any is in a deadlock. */
bool wp_open_waits_list(const struct wp_store_reader *reader, wp_open_waits *waits);

/* For a process that has ended or is exiting: its waits never will, so they count as blocked.
 * The store is unfolded. */
void wp_open_waits_close(struct wp_store_reader *reader);
