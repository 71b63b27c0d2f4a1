/* A profile's time axis: when its values came, and how large the processes were. Ordinary code.
 *
 * There is room for only a few thousand moments, so they are a weighted draw from the samples. The
 * moments of one column add up to its total; those of one sample need not add up to its value.
 * Gauges have none. Running out of memory sets `failed`. */
#pragma once

#include "pprof/profile.h"

/* These keep the axis of a file under 100 KB. */
enum { WP_MOST_MOMENTS = 6000, WP_MOST_LEVELS = 600 };

/* A file has times in these many nanoseconds, and no moment is shorter. */
enum { WP_MOMENT_GRAIN = 1000000 };

/* In nanoseconds since the epoch. `until` is the first instant that is outside. */
struct wp_time_range {
    int64_t from, until;
};

#define WP_ALL_TIME ((struct wp_time_range){0, INT64_MAX})

/* `value` points into the profile's values, and says whose moment it is. */
void wp_moment_add(struct wp_profile *profile, const int64_t *value, struct wp_time_range when,
                   int64_t amount);

WP_INLINE const struct wp_moment *wp_moment_at(const struct wp_profile *profile, uint32_t link) {
    return link ? &profile->moments.items[link - 1] : NULL;
}

WP_INLINE const struct wp_moment *wp_latest_moment(const struct wp_profile *profile,
                                                   size_t sample) {
    return wp_moment_at(profile, sample < profile->latest_moments.count
                                     ? profile->latest_moments.items[sample]
                                     : 0);
}

/* A sample's moments, of every column. */
#define WP_EACH_MOMENT(moment, profile, sample)                                                    \
    for (const struct wp_moment *moment = wp_latest_moment(profile, sample); moment;               \
         moment = wp_moment_at(profile, moment->earlier))

WP_INLINE struct wp_time_range wp_moment_within(const struct wp_moment *moment,
                                                struct wp_time_range range) {
    return (struct wp_time_range){WP_MAX(moment->from, range.from),
                                  WP_MIN(moment->until, range.until)};
}

/* The part of its value that came in the range. */
int64_t wp_moment_part(const struct wp_moment *moment, struct wp_time_range range);

/* Call it after changing the order or number of the moments. It drops those of no value. */
void wp_moments_relink(struct wp_profile *profile);

/* Keeps what lies in the profile's own span and belongs to a value that is not 0, and scales that
 * to each column's total. A moment that its sample counts whole may begin before the span. */
void wp_timeline_settle(struct wp_profile *profile);

/* A level that is not later than the last one is ignored. */
void wp_level_add(struct wp_profile *profile, struct wp_level level);

/* Gives `to` the levels that hold during the range. */
void wp_levels_copy(struct wp_profile *to, const struct wp_profile *from,
                    struct wp_time_range range);

/* In thinning.c. Once there are more than `slack` times `most`, they leave no more than `most`. The
 * older the time, the coarser it is kept. */
void wp_timeline_thin(struct wp_profile *profile, size_t most, unsigned slack);
void wp_levels_thin(struct wp_profile *profile, unsigned slack); /* to WP_MOST_LEVELS */
