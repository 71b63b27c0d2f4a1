/* Reads one process's store into the totals. Ordinary code, under the collector's lock. Running out
 * of memory sets totals->all->failed. */
#pragma once

#include "base/thread_times.h"
#include "pprof/id_map.h"
#include "reader/collect/roles.h"
#include "reader/collect/totals.h"
#include "reader/foreign/foreign.h"
#include "store/snapshot.h"

struct wp_read_counter {
    wp_handle handle;
    uint32_t sample;
    bool is_outdated; /* its sample was folded, or has an earlier title: it needs another to grow */
    bool owns_pages;  /* during a sweep */
    bool was_unused;  /* at the last sweep, with its segment gone */
    uint32_t types[2]; /* the columns that its count and its amount add to */
    uint64_t seen[2], seen_variances[2];
    uint64_t placed[2]; /* the part of `seen` that is on the time axis */
    double live[2];
    double at_peak;
};

struct wp_read_module {
    wp_handle handle;
    uint32_t mapping;               /* 0 while its file is not pinned */
    uint64_t shift;                 /* from a link-time address to the mapping's */
    uint64_t code_start, loaded_at; /* at link time, and in the process */
    bool is_held; /* its file may be gone, so it stays pinned until it is unloaded */
};

struct wp_read_segment {
    uint32_t generation;
    bool is_finished; /* it was read after its last sample, or has gone */
};

/* See store_beats.h. */
struct wp_read_beats {
    uint64_t read;
    int64_t latest;           /* those that are unread came after this */
    struct wp_time_range gap; /* holds those that were lost since the last refresh, or is 0 */
};

struct wp_deaf_thread {
    pid_t tid;
    uint64_t time;
};

/* See unsampled.h. */
struct wp_cpu_account {
    uint64_t origin, explained, next_look;
    int64_t least_gap, explained_until;
    uint64_t least_until;
    WP_VEC(struct wp_deaf_thread) deaf_threads;
};

/* What a thread was waiting for when it was last seen asleep. */
struct wp_seen_wait {
    enum wp_wait_kind kind; /* WP_WAIT_NONE for any other sleep */
    uint32_t sequence;      /* of the thread's note, if that is where this came from; else 0 */
    wp_ref slot;
    bool has_limit;
    uint64_t object, owner_at, since;
    uint64_t ran;           /* the thread's CPU time then */
    pid_t holder, deadlock; /* as the process numbers its threads */
    bool holder_is_gone;
};

/* See sleepers.h. */
struct wp_seen_thread {
    pid_t tid, own_tid; /* as we number it, and as its process does */
    char name[16];
    bool is_ours, is_listed;
    bool is_asleep; /* under `sample`, and it has not run since */
    bool is_hidden; /* we may not see where */
    uint32_t sample;
    uint64_t counted_until;
    struct wp_sleep_debt debt;
    struct wp_seen_wait wait;
};

struct wp_sleepers {
    WP_VEC(struct wp_seen_thread) threads; /* by tid */
    struct wp_foreign process;
    struct wp_id_map lock_names; /* by address */
    uint64_t cpu_time, looked_at;
    uint32_t unloads;
    bool is_still; /* every thread is asleep and accounted for, until the process runs again */
    bool has_closed_waits;
};

struct wp_store_reader {
    struct wp_totals *totals;
    struct wp_snapshot snapshot;
    const void *first_page; /* of a store that is mapped only while it is read; else NULL */
    uint64_t start_time, filled_when_pinned;
    uint32_t unloads_seen;
    pid_t pid;
    int offered; /* the descriptor of the module that is being pinned, or -1 */
    char program[WP_ROLE_SIZE], title[WP_ROLE_SIZE], input[WP_ROLE_SIZE];
    bool sought_input;
    uint64_t figures[WP_FIGURES], events_read;
    struct wp_read_beats beats;
    struct wp_sleepers sleepers;
    struct wp_cpu_account cpu;
    struct wp_page_account largest;               /* see resident.h */
    uint64_t size, largest_size, largest_account; /* resident bytes */
    bool grew_during_account;
    struct wp_leaks leaks; /* see store_leaks.h */
    bool has_leaks, had_last_scan;
    uint64_t seen_at, next_account, next_renewal;
    uint64_t fine_work; /* the CPU time of accounts for less than a full step of growth */

    struct wp_read_segment segments[WP_SEGMENTS];
    uint64_t finished[WP_GROUPS][2]; /* what has been added of the segments that are finished */
    WP_VEC(struct wp_read_counter) counters;
    WP_VEC(struct wp_read_module) modules;
    struct wp_id_map counter_positions, module_positions, lock_names;
    bool is_new_process;         /* it began during the profile, and this is its first store */
    uint32_t last_counter_found; /* its position; only a guess at the next */
    struct wp_frame_cache *frame_cache; /* only during a refresh */
};

/* For an entry as it is in the store now. */
WP_INLINE wp_handle wp_store_reader_handle(const struct wp_store_reader *reader, wp_ref ref) {
    uint32_t segment = wp_snapshot_segment_of(&reader->snapshot, ref);
    return wp_handle_of(wp_generation_of(reader->snapshot.store->segments[segment].state), segment,
                        0, ref);
}

WP_INLINE bool wp_store_reader_is_finished_with(const struct wp_store_reader *reader,
                                                wp_handle handle) {
    const struct wp_read_segment *segment = &reader->segments[wp_handle_segment(handle)];
    return wp_handle_generation(handle) < segment->generation ||
           (wp_handle_generation(handle) == segment->generation && segment->is_finished);
}

/* Drops what it remembers of the totals's strings and locations. */
WP_INLINE void wp_store_reader_forget_names(struct wp_store_reader *reader) {
    wp_id_map_free(&reader->lock_names);
    reader->lock_names = (struct wp_id_map){0};
    free(reader->frame_cache);
    reader->frame_cache = NULL;
}

WP_INLINE void wp_sleepers_forget_names(struct wp_sleepers *sleepers) {
    wp_id_map_free(&sleepers->lock_names);
    sleepers->lock_names = (struct wp_id_map){0};
}

/* Maps all of a store of which only the first page is kept, and lets go of it. The header can be
 * read at any time; everything below needs the rest. */
bool wp_store_reader_unfold(struct wp_store_reader *reader);
void wp_store_reader_fold(struct wp_store_reader *reader);

void wp_store_reader_begin(struct wp_store_reader *reader);
void wp_store_reader_free(struct wp_store_reader *reader);

/* Adds what was counted since the last time. */
void wp_store_reader_refresh(struct wp_store_reader *reader);

/* The same for only the counters that have beats, which is quicker. */
void wp_store_reader_follow_beats(struct wp_store_reader *reader);
