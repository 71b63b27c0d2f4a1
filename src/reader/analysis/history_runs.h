/* The dumps of a history, and which of them are of one run. Ordinary code. */
#pragma once

#include "pprof/outline.h"

struct wp_dump {
    struct wp_outline outline;
    bool is_unusable; /* the caller's choice: it takes no part */

    /* Set by wp_history_find_runs: the position of one dump of its run, the same for all. */
    size_t run;

    /* Set by wp_history_plan. The masks are of wp_outline_column_bit. */
    uint64_t added, subtracted;
    uint64_t last;     /* the columns in which it is its run's latest */
    bool has_stopped;  /* its run was over before the history's end */
    bool is_redundant; /* it was merged from dumps that are here too */
};

/* Dumps are of one run when they say so. Those that do not are when one begins in the very
 * nanosecond in which another began or ended. Another profiler's file is a run of its own.
 * False when memory ran out. */
bool wp_history_find_runs(struct wp_dump *dumps, size_t count);
