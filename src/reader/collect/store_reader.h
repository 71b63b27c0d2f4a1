/* Reads one process's store into the totals. Ordinary code, under the collector's lock. Running out
 * of memory sets totals->all->failed. */
#pragma once

#include "pprof/id_map.h"
#include "reader/collect/totals.h"
#include "store/snapshot.h"

struct wp_read_counter {
    uint32_t sample, group;
    uint64_t seen[2];
    double live[2];
};

struct wp_read_module {
    uint32_t mapping;
    uint64_t shift; /* from a link-time address to the mapping's */
};

struct wp_store_reader {
    struct wp_totals *totals;
    struct wp_snapshot snapshot;
    const void *first_page; /* of a store that is mapped only while it is read; else NULL */
    uint32_t arena_pinned;  /* how much of it had been used when its modules were last pinned */
    pid_t pid;
    int executable; /* only while the reader is being added; else -1 */
    bool is_named;  /* it has a pid label of its own */
    uint32_t program;
    uint64_t figures[WP_FIGURES], events_read;

    WP_VEC(struct wp_read_counter) counters;
    WP_VEC(struct wp_read_module) modules;
    struct wp_id_map counter_positions, module_positions, lock_names;
    struct wp_frame_cache *frame_cache; /* only during a refresh */
};

/* Maps all of a store of which only the first page is kept, and lets go of it. The header can be
 * read at any time; everything below needs the rest. */
bool wp_store_reader_unfold(struct wp_store_reader *reader);
void wp_store_reader_fold(struct wp_store_reader *reader);

void wp_store_reader_begin(struct wp_store_reader *reader);
void wp_store_reader_free(struct wp_store_reader *reader);

/* Adds what was counted since the last time. */
void wp_store_reader_refresh(struct wp_store_reader *reader);

/* After a refresh: adds the gauges to the totals's, or keeps the live heap as remains. */
void wp_store_reader_add_gauges(struct wp_store_reader *reader);
void wp_store_reader_leave_remains(struct wp_store_reader *reader, const char *how);

/* This one unfolds for itself. */
void wp_store_reader_pin_modules(struct wp_store_reader *reader);
