/* The part of a profile that came in a range of time. Ordinary code. */
#pragma once

#include "base/error.h"
#include "pprof/timeline.h"

/* Replaces *profile, and frees the old one. A sample goes by its timestamp if it has one, and else
 * by its moments. Fails if there are samples and none has either. */
int wp_time_cut(struct wp_profile **profile, struct wp_time_range range, struct wp_error *error);
