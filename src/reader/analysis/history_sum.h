/* Carries out a wp_history_plan, one profile at a time. Ordinary code.
 *
 * Counters are added and subtracted as planned. A gauge comes from its run's last dump alone. The
 * last heaps of ended processes accumulate as counters do, and each keeps a name of its own. */
#pragma once

#include "pprof/merge.h"
#include "reader/analysis/history_plan.h"

/* Zeroed but for the first two members, it is empty. */
struct wp_history_sum {
    const struct wp_history_plan *plan;
    bool shows_heap; /* so a warning about it is of use */
    struct wp_merge merge;
    WP_VEC(int64_t) first_ended_in; /* by the sum's string for a pid: the start of that dump */

    /* Live bytes: the most in any dump and when, and what the runs' last dumps have together. */
    int64_t peak_heap, peak_time, last_heap;
};

int wp_history_sum_add(struct wp_history_sum *sum, const struct wp_dump *dump,
                       const struct wp_profile *profile, struct wp_error *error);

/* After at least one was added. The caller frees *profile. */
int wp_history_sum_finish(struct wp_history_sum *sum, struct wp_profile **profile,
                          struct wp_error *error);
void wp_history_sum_free(struct wp_history_sum *sum);
