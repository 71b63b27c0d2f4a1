/* CPU time that no sample covers: the kernel's work to start and end threads and processes, threads
 * that take no signal, and programs that took no preload. It is what the kernel has charged, less
 * what the samples stand for, and goes under [unsampled] once sampling error cannot explain it.
 * Ordinary code, under the collector's lock. */
#pragma once

#include "reader/collect/store_reader.h"

/* For one process, by its own clock. It reads /proc only when there is something to explain. */
void wp_unsampled_look(struct wp_store_reader *reader, bool has_ended);

/* For a tree: `reaped` is what the kernel charged to the processes that have been waited for. */
void wp_unsampled_add_reaped(struct wp_totals *totals, uint64_t reaped, bool is_last);
