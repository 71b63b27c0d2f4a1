/* A profile as the API's callbacks see it. Ordinary code. */
#pragma once

#include <wickprof.h>

#include "pprof/copy.h"

/* Decides, through the user's callback, what a location becomes in a copy. */
void wp_frames_edit(struct wp_copy *copy, uint32_t location, wick_frame_fn *callback, void *user);

/* Calls `visit` for each value that is not 0. Returns what stopped it, 0, or -ENOMEM. */
int wp_frames_walk(const struct wp_profile *profile, wick_sample_fn *visit, void *user);
