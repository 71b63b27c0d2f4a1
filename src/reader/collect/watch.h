/* What a collector looks at between its reads, and how often. The caller holds its lock. */
#pragma once

#include "reader/collect/collector.h"
#include "reader/collect/store_reader.h"

/* Takes a store's beats if its ring is filling. */
void wp_watch_beats(struct wp_store_reader *reader);

/* These are wp_collector_watch and wp_collector_look. */
struct wp_growth wp_watch_sizes(struct wp_totals *totals);
struct wp_looking wp_watch_threads(struct wp_totals *totals, size_t crowd);

/* Looks at the threads now, and lists the open waits of the chosen processes in the totals. */
void wp_watch_threads_for_read(struct wp_totals *totals, struct wp_process_choice choice,
                               bool is_last);
