/* Keeps the gauges of ended processes from being added up. Ordinary code. */
#pragma once

#include "base/error.h"
#include "pprof/profile.h"

/* For an output that has no labels. If `column` holds gauges that must not be added up, *apart is a
 * new profile of that column alone, with each ended process as a root frame; otherwise NULL. */
int wp_keep_ended_apart(const struct wp_profile *profile, size_t column, struct wp_profile **apart,
                        struct wp_error *error);
