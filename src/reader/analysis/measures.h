/* What a profile's columns mean, under wickprof's names or Go's. Ordinary code. */
#pragma once

#include "base/sample_types.h"
#include "pprof/profile.h"
#include "reader/text/units.h"

struct wp_measure {
    size_t column;
    const char *name, *unit_name; /* the profile's */
    const char *title;
    enum wp_topic topic;
    uint32_t types; /* the WICK_ flags that it stands for */
    struct wp_unit unit;
    unsigned wrapper; /* the wp_trait of the frames to skip, or 0 */
    bool is_gauge;
    bool has_peaks;   /* it may show each process at its own peak, and those were not at one time */
    int count_column; /* the objects or events behind these bytes or this time, or -1 */
    bool is_count;    /* it is another column's count_column, and is shown beside that one */
};

struct wp_measure wp_measure_of(const struct wp_profile *profile, size_t column);

/* Fills `measures` with the columns that get a table of their own, in order; returns how many. */
size_t wp_measures_list(const struct wp_profile *profile,
                        struct wp_measure measures[static WP_MAX_COLUMNS]);

WP_INLINE bool wp_measure_is_wait(const struct wp_measure *measure) {
    return measure->topic >= WP_TOPIC_HOLDING && measure->topic <= WP_TOPIC_DELAY;
}

int64_t wp_column_total(const struct wp_profile *profile, size_t column);

/* Whether it only came along with other types, to explain them. Such a one is not compared or
 * ranked. */
bool wp_measure_is_aside(const struct wp_profile *profile, const struct wp_measure *measure);

/* Whether the column is empty, and needs no "no samples" because others have something to say. */
bool wp_measure_goes_unsaid(const struct wp_profile *profile, const struct wp_measure *measure);

/* The column that a view with room for only one shows. */
size_t wp_main_column(const struct wp_profile *profile);
