/* Profiles cut down to some of their sample types. Ordinary code. */
#pragma once

#include "base/error.h"
#include "pprof/profile.h"

/* A copy with the columns for which chosen[i] is set, or NULL when memory ran out. */
struct wp_profile *wp_columns_copy(const struct wp_profile *profile, const bool *chosen);

/* Replaces *profile with one that has only the columns that `types` names, by their own name, by
 * wickprof's name for Go's, or by group. The error lists the profile's. */
int wp_columns_select(struct wp_profile **profile, const char *types, struct wp_error *error);
