/* The machine's first perf event keeps its caller waiting for 10 ms or more. While the collector
 * holds one, no thread of the program is the first. Ordinary code. */
#pragma once

#include "store/layout.h"

/* Once that process uses perf's clock. The event counts nothing, and stays for good. */
void wp_perf_hold_for(const struct wp_store *store);
