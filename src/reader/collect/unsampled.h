/* CPU time of a process tree that no timer in it can see: the kernel's work to load and to end a
 * process, and programs that took no preload. A script of short commands spends most of its time
 * so. Ordinary code, under the collector's lock. */
#pragma once

#include "reader/collect/totals.h"

/* Adds one sample, [unsampled] with no labels, that brings the totals's CPU time up to `cpu_used`.
 * It adds none where the gap may have another cause. */
void wp_unsampled_add(struct wp_totals *totals, uint64_t cpu_used);
