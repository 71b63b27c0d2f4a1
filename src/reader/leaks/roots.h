/* Where a paused process may keep pointers, other than in blocks. Ordinary code, on the thread that
 * paused it. */
#pragma once

#include "reader/leaks/marking.h"
#include "reader/leaks/pause.h"

/* Adds the parts of stacks that hold only what earlier calls left behind. */
void wp_roots_add_dead_stacks(struct wp_leak_scan *scan, const struct wp_pause *pause,
                              struct wp_spans *spans);

/* Marks from registers, from all memory outside the spans, and from what the kernel keeps. */
void wp_roots_mark(struct wp_marking *marking, const struct wp_pause *pause);
