/* Events have times of their own, so a profile keeps them apart from the rest of their sample.
 * This finds when that rest came: at the sample's moments, less each event from the nearest. */
#pragma once

#include "pprof/timeline.h"

struct wp_taken_event {
    uint32_t sample, type; /* of the totals */
    int64_t time, value;
};

/* Zeroed at first. */
struct wp_rest_moments {
    WP_VEC(struct wp_taken_event) taken; /* the caller adds them all before it asks for a rest */
    size_t next;
    bool is_sorted;
    WP_VEC(struct wp_moment) moments;
};

struct wp_rest {
    uint32_t sample, type;
    int64_t since; /* moments that had ended by then are another delta's */
    int64_t value;
};

/* Gives the rest's moments to `sum`, a value of `to`. Ask in the order of samples, then types. */
void wp_rest_moments_add(struct wp_rest_moments *self, const struct wp_profile *all,
                         struct wp_rest rest, struct wp_profile *to, const int64_t *sum);

void wp_rest_moments_free(struct wp_rest_moments *self);
