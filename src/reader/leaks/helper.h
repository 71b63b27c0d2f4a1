/* No thread may trace its own process, so one that scans itself starts wickprof-collector to do it.
 * Ordinary code. */
#pragma once

#include "reader/leaks/leaks.h"

#define WP_HELPER_ARGUMENT "--scan-for-leaks"

int wp_leaks_ask_helper(const struct wp_leak_request *request, struct wp_leaks *leaks,
                        struct wp_error *error);

/* The helper's main: it answers one request on its standard input. */
int wp_leaks_help(void);
