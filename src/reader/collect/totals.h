/* Everything that a collector has read so far. Ordinary code, under the collector's lock. */
#pragma once

#include "base/error.h"
#include "base/sample_types.h"
#include "pprof/cursor.h"
#include "pprof/timeline.h"
#include "reader/collect/roles.h"
#include "reader/leaks/leaks.h"
#include "reader/symbol/symbolizer.h"
#include "store/layout.h"

/* The counts that go in a profile's comments. The first WP_GROUPS are each group's samples. */
enum wp_totals_figure {
    WP_FIGURE_DROPPED = WP_GROUPS,
    WP_FIGURE_TRUNCATED,
    WP_FIGURE_TOO_DEEP,
    WP_FIGURE_OVERFLOWED,
    WP_FIGURE_LOST_EVENTS,
    WP_FIGURE_FOLDED_STACKS,
    WP_FIGURE_FOLDED_VALUES,
    WP_FIGURE_IN_LOCKSTEP,
    WP_FIGURE_MISSING_PROCESSES,
    WP_FIGURE_CORE_WAIT,
    WP_FIGURE_USED, /* and one more for each enum wp_usage */
    WP_FIGURES = WP_FIGURE_USED + WP_USAGES
};

/* A part of one sample's values, with labels of its own. */
struct wp_share {
    uint32_t sample;
    int8_t columns[2]; /* -1 for none */
    int64_t values[2];
    float variances[2];
};

struct wp_timed_share {
    struct wp_share share;
    uint64_t time;
    bool has_timestamp; /* the time is to be a label */
    uint64_t span, trace[2];
};

/* A part of a gauge. */
struct wp_last_share {
    struct wp_share share;
    uint64_t waited; /* for a sleeping thread, until the end was noticed; else 0 */
    uint8_t age;     /* for live blocks, as in pprof/heap_ages.h */
};

struct wp_page_share {
    uint32_t sample;
    float variance;
    const char *kind;
    int64_t bytes;
};

/* Who owned a process's resident pages at one moment. */
struct wp_page_account {
    pid_t pid;
    int problem;          /* a negative errno: why the pages were not examined */
    bool lacks_mappings;  /* the store had no room for them all */
    uint64_t total, peak; /* the kernel's figures */
    uint64_t last;        /* not 0 at the process's end: the latest size seen */
    uint64_t taken_at, before_end;
    char last_title[WP_ROLE_SIZE]; /* at its end; the shares may have an earlier one */
    WP_VEC(struct wp_page_share) shares;
};

/* A wait that has not ended. */
struct wp_open_wait {
    uint32_t sample;
    pid_t pid, tid;
    pid_t holder;   /* 0 if it is not known */
    pid_t deadlock; /* the same tid for all that are in one; else 0 */
    char name[16], holder_name[16];
    uint64_t waited;
};

typedef WP_VEC(struct wp_open_wait) wp_open_waits;

/* The last live heap and threads of a process that has ended. */
struct wp_remains {
    pid_t pid;
    char how[20];
    uint64_t number; /* how many had ended before it */
    int64_t bytes;
    WP_VEC(struct wp_last_share) shares;
    struct wp_page_account account;
    wp_open_waits waits;
    bool was_scanned; /* for leaks */
    struct wp_leak_figures scan;
};

struct wp_change {
    uint32_t sample, column;
    int64_t amount;
    double variance;
};

/* One process's store, as the collector reads it. */
struct wp_store_reader;

struct wp_totals {
    /* A column for each enum wp_type. The gauges are those of the live processes. */
    struct wp_profile *all;
    struct wp_symbolizer *symbolizer;
    uint32_t symbolized;                      /* locations before this one */
    WP_VEC(struct wp_store_reader *) readers; /* during a read, the oldest first */

    /* What was added since the oldest ticket, which is a place in this journal. */
    WP_VEC(struct wp_change) journal;
    WP_VEC(struct wp_ticket *) tickets; /* the oldest first */
    size_t journal_tidied;              /* its length then */

    WP_VEC(uint64_t) touched; /* by sample: the clock when it last grew */
    uint64_t clock, clock_at_compaction;
    size_t budget, size_compacted; /* bytes */
    uint64_t scan_memory;

    uint32_t types_ever, types_inside; /* the second lacks a wall that is outside */
    uint32_t types_ever_off, hz, heap_rate;
    uint64_t run; /* a random number that tells this recording from others */
    uint64_t start_time, figures[WP_FIGURES];
    uint64_t cpu_of_ended, timers_of_ended; /* see unsampled.h */
    int64_t reaped_until;
    uint64_t read_time, last_ending; /* since the epoch */

    WP_VEC(struct wp_timed_share) events;
    uint64_t events_discarded; /* from the front */
    size_t event_limit;
    WP_VEC(struct wp_last_share) labelled;   /* the running processes' that have a wait or an age */
    WP_VEC(struct wp_page_account) accounts; /* of live processes, only during a read */
    wp_open_waits waits;                     /* likewise */
    uint32_t wall_hz, max_depth;
    uint64_t next_look, cost_of_look, first_look;
    bool has_new_deadlock, has_had_reader, knows_core_wait;
    bool has_left; /* the processes run on, but their time is no longer ours to count */
    bool has_watched;
    uint64_t size_at_checkpoint, kills_for_memory;
    WP_VEC(struct wp_remains) remains;
    uint64_t remains_made, remains_delivered;
    char missing_cause[sizeof(struct wp_error)];
    uint32_t max_labels;

    struct wp_index binaries; /* mappings, by file and build id */
    WP_VEC(uint64_t) stamps;  /* by mapping: what wp_symbolizer_pin gave */
    uint64_t highest_address;
};

/* No true value is near this, and sums of corrupt ones must not overflow. */
#define WP_LARGEST_VALUE (INT64_C(1) << 61)

WP_INLINE int64_t wp_bounded(uint64_t value) {
    return (int64_t)WP_MIN(value, (uint64_t)WP_LARGEST_VALUE);
}

WP_INLINE int64_t wp_whole(double estimate) {
    return estimate < (double)WP_LARGEST_VALUE ? (int64_t)(estimate + 0.5) : WP_LARGEST_VALUE;
}

/* Running out of memory sets all->failed, here and below. */
void wp_totals_add(struct wp_totals *totals, uint32_t sample, int column, int64_t amount);
/* The same for an amount that is not exact. */
void wp_totals_add_estimate(struct wp_totals *totals, uint32_t sample, int column, int64_t amount,
                            double variance);

/* Says when an amount that has been added came. */
void wp_totals_place(struct wp_totals *totals, uint32_t sample, int column,
                     struct wp_time_range when, int64_t amount);

/* Notes the present resident size of all the processes. */
void wp_totals_note_size(struct wp_totals *totals, uint64_t bytes);

/* The present place in the journal, for one holder; NULL for lack of memory. */
struct wp_ticket *wp_totals_ticket(struct wp_totals *totals);

/* Drops what no ticket needs. Once the journal has doubled, or if `now`, adds up the changes to one
 * value between two tickets. */
void wp_totals_tidy_journal(struct wp_totals *totals, bool now);

/* Takes over its shares. When there are too many, the smallest heaps go. */
void wp_totals_keep_remains(struct wp_totals *totals, struct wp_remains remains);

/* The one mapping for all processes that have this file. */
uint32_t wp_totals_mapping(struct wp_totals *totals, struct wp_mapping mapping, uint64_t stamp);
void wp_totals_index_mapping(struct wp_totals *totals, uint32_t mapping, uint64_t stamp);

void wp_totals_name_locations(struct wp_totals *totals);

/* All but the readers and the symbolizer. */
void wp_totals_free(struct wp_totals *totals);
