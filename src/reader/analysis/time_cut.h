/* The part of a profile that its samples' timestamps put in a range. Ordinary code. */
#pragma once

#include "base/error.h"
#include "pprof/profile.h"

/* In nanoseconds since the epoch. `until` is the first instant that is outside. */
struct wp_time_range {
    int64_t from, until;
};

#define WP_ALL_TIME ((struct wp_time_range){0, INT64_MAX})

/* Replaces *profile, and frees the old one. Fails if it has samples and none has a timestamp. */
int wp_time_cut(struct wp_profile **profile, struct wp_time_range range, struct wp_error *error);
