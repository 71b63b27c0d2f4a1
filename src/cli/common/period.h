/* The time that `from`, `until` and `earlier` ask for. Ordinary code. */
#pragma once

#include "base/error.h"
#include "options/options.h"
#include "reader/analysis/time_cut.h"

struct wp_bound {
    int64_t time;   /* 0 when it is open */
    bool is_offset; /* from the start of the inputs; else since the epoch */
};

struct wp_period {
    struct wp_bound from, until;
    int64_t earlier;
};

int wp_period_read(const struct wp_options *options, struct wp_period *period,
                   struct wp_error *error);

WP_INLINE bool wp_period_is_open(const struct wp_period *period) {
    return !period->from.time && !period->until.time;
}

/* For inputs that begin at `start`. */
int wp_period_range(const struct wp_period *period, int64_t start, struct wp_time_range *range,
                    struct wp_error *error);

/* The two periods that `earlier` compares, in inputs that span `all`. */
int wp_period_pair(const struct wp_period *period, struct wp_time_range all,
                   struct wp_period *before, struct wp_period *after, struct wp_error *error);
