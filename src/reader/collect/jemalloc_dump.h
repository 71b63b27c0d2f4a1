/* What jemalloc's own profiler dumped, as the agent needs it. Ordinary code, for one thread at a
 * time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/sample_types.h"

struct wp_jemalloc_stack {
    const uint64_t *addresses; /* the allocator's caller first */
    size_t depth;
    int64_t values[WP_TYPE_COUNT]; /* un-sampled */
};

/* Visits each stack of a dump of this process, except those of wickprof's own code. */
int wp_jemalloc_dump_walk(const void *bytes, size_t size,
                          void (*visit)(const struct wp_jemalloc_stack *stack, void *context),
                          void *context, struct wp_error *error);
