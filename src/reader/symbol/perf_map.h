/* Names for generated code, from the "START SIZE name" lines that a JIT compiler appends to
 * /tmp/perf-PID.map. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "reader/symbol/batch.h"

bool wp_perf_map_is(const char *path);

/* Reads the file as it is now; of lines that overlap, the last wins. Anyone can write to /tmp, so
 * the file must belong to us, root or `owner`, and not be a link: else -EPERM. */
int wp_perf_map_name(const char *path, uid_t owner, struct wp_batch *batch);
