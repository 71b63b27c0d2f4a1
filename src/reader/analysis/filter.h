/* What the filter options leave of a profile. Ordinary code. */
#pragma once

#include "base/error.h"
#include "options/options.h"
#include "pprof/profile.h"

/* Fails for a bad pattern or label filter, so that it is refused before a program starts. */
int wp_filter_check(const struct wp_options *options, struct wp_error *error);

/* Replaces *profile with what the filter options leave of it, and frees the old one. `wrapper`
 * is one of them. It does nothing when none is set. `types` and the times are not among them: see
 * wp_columns_select and wp_time_cut. */
int wp_filter_apply(struct wp_profile **profile, const struct wp_options *options,
                    struct wp_error *error);
