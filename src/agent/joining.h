/* Finds a collector for a process that starts to record by itself. Ordinary code. */
#pragma once

#include "base/error.h"

/* Sets up wp_link: to `wickprof run`, to the collector that a forebear started, or to a new one.
 * Where none can run, `obstacle` may get the reason to tell the user. Fails only for a mistake in
 * the options. */
int wp_join_collector(const char **obstacle, struct wp_error *error);
