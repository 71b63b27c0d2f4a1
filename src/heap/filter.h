/* A counting filter in front of the live table, so that a free of a block that was not sampled
 * costs one load. It may say yes wrongly, never no. Signal-safe. */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"
#include "store/layout.h"

/* The counters' address plus the shift that turns a hash into an index: one word, so that it
 * changes at once, and so that x86 can shift by the very register that it indexes with. */
typedef uintptr_t wp_filter;

extern WP_HIDDEN _Atomic wp_filter wp_current_filter;

/* A real hash would spread a few hot pages over the whole filter, and push the host out of the
 * first-level cache. This multiplier gives each 29 bytes the next counter of the smallest filter.
 * That is just under glibc's least chunk, so a hot block shares none with a large neighbour. */
WP_INLINE _Atomic uint8_t *wp_filter_counter(wp_filter filter, uintptr_t address) {
    const uint32_t multiplier = 9001;
    return (_Atomic uint8_t *)(filter + ((uint32_t)address * multiplier >> (filter & 31)));
}

WP_INLINE bool wp_filter_may_hold(const void *block) {
    wp_filter filter = atomic_load_explicit(&wp_current_filter, memory_order_relaxed);
    return *(const uint8_t *)wp_filter_counter(filter, (uintptr_t)block);
}

/* An empty filter, the first time and in a forked child. False for lack of memory. */
bool wp_filter_reset(void);

/* After the address has entered the live table. */
void wp_filter_add(uintptr_t address);
/* After it has left. `filter` is what wp_current_filter was before that. */
void wp_filter_remove(wp_filter filter, uintptr_t address);

bool wp_filter_crowded(const struct wp_store *store);
/* Moves to a larger filter while other threads go on. One thread at a time. */
void wp_filter_grow(struct wp_store *store);
