/* A pprof file's own choice of frames to hide. Ordinary code. */
#pragma once

#include "base/error.h"
#include "pprof/profile.h"

/* Applies drop_frames and keep_frames as `go tool pprof` does: a function that matches the first
 * and not the second goes, with all that it calls. It may replace *profile, and free the old one. A
 * pattern that cannot be used becomes a warning. Symbolize first. */
int wp_apply_drop_frames(struct wp_profile **profile, struct wp_error *error);
