/* How large a difference between two profiles chance can make. Ordinary code. */
#pragma once

#include <math.h>
#include <stdbool.h>

/* One figure on both sides. The values before are scaled, when normalizing or comparing per second.
 */
struct wp_pair {
    double before, after;
    double before_variance, after_variance;
    double margin; /* a change within it is no change */
};

/* What the figures of one table share. */
struct wp_chance {
    struct wp_pair whole;
    double weight_ratio; /* what a sample weighs before, for each one after */
    unsigned tables;     /* how many are judged together */
    bool drifts;         /* it is time, which a busy machine stretches */
    bool is_normalized;
    bool is_nested; /* the samples before are among those after */
};

/* For a figure that is the whole or a part of it. Between identical runs, the chance that any of
 * the tables' totals and self costs grows by more than its margin is at most 3%. */
double wp_margin(const struct wp_chance *chance, struct wp_pair pair);

static inline double wp_growth(struct wp_pair pair) {
    return pair.after - pair.before;
}

/* Scaling leaves crumbs. */
static inline bool wp_differs(struct wp_pair pair) {
    return fabs(wp_growth(pair)) > fabs(pair.after) * 1e-12;
}

static inline bool wp_is_change(struct wp_pair pair) {
    return wp_differs(pair) && fabs(wp_growth(pair)) > pair.margin;
}
