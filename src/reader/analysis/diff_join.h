/* Two profiles compared, with functions matched by name. Ordinary code. */
#pragma once

#include "base/error.h"
#include "pprof/profile.h"

/* The sample types that two profiles share, with the samples of both. */
struct wp_diff {
    struct wp_profile *profile;
    size_t after_count; /* the second profile's samples come first */
};

/* Fails when they share no sample type. `live` is as for wp_put_warnings. The caller frees
 * diff->profile, whatever happens. */
int wp_diff_join(struct wp_diff *diff, const struct wp_profile *before,
                 const struct wp_profile *after, bool live, struct wp_error *error);
