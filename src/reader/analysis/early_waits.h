/* A wait counts whole in the profile in which it ends, so a stretch of time may hold waiting that
 * belongs to the stretch before it. Ordinary code. */
#pragma once

#include "pprof/profile.h"

/* Adds that to the errors, so that a comparison does not take it for a change. */
void wp_doubt_early_waits(struct wp_profile *profile);
