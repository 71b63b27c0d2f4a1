/* Everything that a collector has read so far. Ordinary code, under the collector's lock. */
#pragma once

#include "base/sample_types.h"
#include "pprof/profile.h"
#include "reader/symbol/symbolizer.h"
#include "store/layout.h"

/* The counts that go in a profile's comments. The first WP_GROUPS are each group's samples. */
enum wp_totals_figure {
    WP_FIGURE_DROPPED = WP_GROUPS,
    WP_FIGURE_TRUNCATED,
    WP_FIGURE_OVERFLOWED,
    WP_FIGURE_LOST_EVENTS,
    WP_FIGURES
};

/* A part of one sample's values, with labels of its own. */
struct wp_share {
    uint32_t sample;
    int8_t columns[2]; /* -1 for none */
    int64_t values[2];
};

struct wp_timed_share {
    struct wp_share share;
    uint64_t time, span, trace[2];
};

/* A sleeping thread, for `threads`. */
struct wp_sleeper {
    uint32_t sample;
    uint64_t waited;
};

struct wp_last_share {
    struct wp_share share;
    uint64_t waited; /* for a sleeping thread, until the end was noticed; else 0 */
};

/* The last live heap and threads of a process that has ended. */
struct wp_remains {
    pid_t pid;
    uint32_t how; /* a string */
    int64_t bytes;
    WP_VEC(struct wp_last_share) shares;
};

struct wp_totals {
    /* A column for each enum wp_type. The gauges are those of the live processes. */
    struct wp_profile *all;
    struct wp_symbolizer *symbolizer;
    uint32_t symbolized; /* locations before this one */

    uint32_t types_ever, types_ever_off, hz, heap_rate;
    uint64_t run; /* a random number that tells this recording from others */
    uint64_t start_time, figures[WP_FIGURES];

    WP_VEC(struct wp_timed_share) events;
    uint64_t events_discarded; /* from the front */
    size_t event_limit;
    WP_VEC(struct wp_sleeper) sleepers;
    WP_VEC(struct wp_remains) remains;
    uint64_t remains_discarded;
    uint32_t processes_missing, missing_cause; /* the cause is a string */

    /* However many processes come and go, only so many are told apart. */
    uint32_t max_labels, processes_named;
    struct wp_index binaries; /* mappings, by file and build id */
};
