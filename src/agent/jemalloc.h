/* The heap types of a host that has jemalloc inside its executable, out of our hooks' reach. They
 * are copied into the store from jemalloc's own profiler, so that every reader sees them as it sees
 * any others. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <wickprof.h>

#include "agent/reading.h"

/* Replaces the one that the executable may export. */
void wp_jemalloc_set_mallctl(wick_mallctl_fn *mallctl);

/* Whether there is such a jemalloc, profiling or not. */
bool wp_jemalloc_is_inside(void);

/* The heap types that its profiler can give. `why`, for the others, has the remedy. */
uint32_t wp_jemalloc_types(struct wp_error *why);

/* Copies these types from now on. Signal-safe. */
void wp_jemalloc_record(uint32_t types);
bool wp_jemalloc_is_recording(void);

/* Has jemalloc dump, and brings the store up to date. Under the reading lock. */
int wp_jemalloc_copy(const struct wp_module_table *module, struct wp_error *error);
