/* When processes' pages are accounted for. A running process gets an account at each read. One that
 * has ended can no longer be asked, so an account is kept each time that it has grown by a tenth.
 * Ordinary code, under the collector's lock. */
#pragma once

#include "reader/collect/collector.h"
#include "reader/collect/store_reader.h"

/* After a refresh: fills totals->accounts, with shared pages counted once. `is_last` if a process
 * that is exiting will not be read again. */
void wp_resident_begin_read(struct wp_totals *totals, struct wp_process_choice choice,
                            bool is_last);
void wp_resident_end_read(struct wp_totals *totals);

/* Looks at a process's size, and keeps an account if that is due. With `is_last`, any growth is. */
void wp_resident_watch(struct wp_store_reader *reader, bool is_last);

/* Moves its largest account to its remains. */
void wp_resident_leave(struct wp_store_reader *reader, struct wp_remains *remains);
