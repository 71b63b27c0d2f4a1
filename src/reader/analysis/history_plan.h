/* Which dumps to add and subtract, so that each moment of each run counts once. Ordinary code.
 *
 * A run's time falls into pieces. A delta is one piece. Cumulative dumps, which begin together,
 * give one piece each: the dump less the one before. A piece is in a range if its middle is, so
 * ranges that meet share nothing and lose nothing. Where pieces overlap, those that cover the most
 * are taken. Each sample type is planned apart, since files may hold different ones. */
#pragma once

#include "reader/analysis/history_runs.h"
#include "reader/analysis/time_cut.h"

struct wp_history_plan {
    size_t used;        /* dumps that take a part */
    int64_t start, end; /* `start` is 0 when none says when it was recorded */
    int64_t duration;   /* of the union of the pieces */
    int64_t left_out;   /* the most time that a run lost to dumps that overlap in part */
    const struct wp_outline *latest; /* of the run that ended last, or NULL if none is ours */
    bool has_several_runs;
    bool has_successive_dumps; /* of one run */
    bool subtracts;
};

/* Fills the plan, and each dump's part in it. With `loosely` it takes whole dumps that have any of
 * the range, for the caller to cut. False when memory ran out. */
bool wp_history_plan(struct wp_dump *dumps, size_t count, struct wp_time_range range, bool loosely,
                     struct wp_history_plan *plan);
