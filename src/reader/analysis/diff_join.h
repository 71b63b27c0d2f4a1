/* Two profiles compared, with functions matched by name. Ordinary code. */
#pragma once

#include "base/error.h"
#include "pprof/profile.h"
#include "reader/analysis/endings.h"

/* The words of the `compare` option. */
enum wp_compare { WP_COMPARE_AUTO, WP_COMPARE_TOTALS, WP_COMPARE_RATES };

/* When a side was recorded, each 0 if it is not known, and how its program ended. */
struct wp_diff_side {
    int64_t start, end, duration;
    struct wp_program_ending ending;
    bool is_filtered;
    int64_t resident_gap; /* in bytes, by how much an ended process's account missed its peak */
};

/* The sample types that two profiles share, with the samples of both. */
struct wp_diff {
    struct wp_profile *profile;
    size_t after_count; /* the second profile's samples come first */
    struct wp_diff_side before, after;
    bool is_nested;  /* they are cumulative dumps of one run, so one holds the other */
    bool per_second; /* for the caller to set, if both sides have a duration */
};

/* By more than timers' jitter does. */
bool wp_diff_lengths_differ(const struct wp_diff *diff);

/* Fails when they share no sample type. `live` is as for wp_put_warnings, and leaves out errors.
 * The caller frees diff->profile, whatever happens. */
int wp_diff_join(struct wp_diff *diff, const struct wp_profile *before,
                 const struct wp_profile *after, bool live, struct wp_error *error);
