/* The heap types of a host that has jemalloc inside its executable, out of our hooks' reach. They
 * are copied into the store from jemalloc's own profiler, so that every reader sees them as it sees
 * any others. Ordinary code. */
#pragma once

#include <wickprof.h>

/* Replaces the one that the executable may export. */
void wp_jemalloc_set_mallctl(wick_mallctl_fn *mallctl);
