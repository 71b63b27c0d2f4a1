/* The size of profile that Pyroscope takes, whether pushed or scraped. Ordinary code. */
#pragma once

#include "pprof/profile.h"

enum { WP_MOST_SENT_SAMPLES = 16000 };

/* Replaces a profile that is over the limits with a pruned one. It is not split: the server
 * averages gauges, so the halves of a live heap would read as half of it. Running out of memory
 * sets `failed`. */
void wp_fit_for_server(struct wp_profile **profile);
