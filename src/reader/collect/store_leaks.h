/* When processes are scanned for leaks, and what profiles say of that. Ordinary code, under the
 * collector's lock.
 *
 * A scan pauses its process, so only a read with WP_READ_SCAN makes one, and the process's exit. A
 * profile that holds no scan has no unreachable_space: an empty column would say "no leaks". */
#pragma once

#include "reader/collect/collector.h"
#include "reader/collect/store_reader.h"

/* The scans that one profile holds. */
struct wp_leak_reading {
    uint64_t scans;
    struct wp_leak_figures figures; /* sums, but for the longest pause */
    uint64_t failures;
    int result; /* of the first failure */
    struct wp_error error;
    uint32_t types_ever; /* the totals's own */
};

/* Before a refresh. It scans as *types asks, and changes those to the ones that the profile is to
 * have. It fails, and is not to be ended, if the read was for a scan and none could be made. */
int wp_store_leaks_begin_read(struct wp_totals *totals, struct wp_process_choice choice,
                              const struct wp_cursor *cursor, uint32_t *types,
                              struct wp_leak_reading *reading, struct wp_error *error);
/* `profile` may be NULL. */
void wp_store_leaks_end_read(struct wp_totals *totals, const struct wp_leak_reading *reading,
                             struct wp_profile *profile);

/* For a process that waits in its exit. What is found stays with the reader. */
void wp_store_leaks_scan_last(struct wp_store_reader *reader);

/* For a process that has ended. */
void wp_store_leaks_leave(struct wp_store_reader *reader, struct wp_remains *remains);
