/* Adaptive sampling of waits: every one until a thread has had a few thousand in quick succession,
 * and then about 2,000 a second. The stride is chosen before the wait, so weights stay unbiased.
 * Hook-safe. */
#pragma once

#include "base/clock.h"
#include "host/thread.h"

#define WP_PACE_COST (WP_MILLISECOND / 2)
#define WP_PACE_BURST (2 * WP_SECOND)
#define WP_PACE_CALM (20 * WP_MILLISECOND)

enum { WP_PACE_MAX_STRIDE = 4096 };

/* One wait in this many is to be recorded. `now` may be coarse. */
WP_INLINE uint32_t wp_pace_stride(struct wp_pace *pace, uint64_t now) {
    if (pace->paid_until + WP_PACE_CALM < now + WP_PACE_BURST || !pace->stride)
        pace->stride = 1;
    return pace->stride;
}

WP_INLINE void wp_pace_recorded(struct wp_pace *pace, uint64_t now) {
    /* Never far ahead, or one storm would thin the samples long after it. */
    pace->paid_until =
        WP_MIN(WP_MAX(pace->paid_until, now) + WP_PACE_COST, now + WP_PACE_BURST + WP_PACE_CALM);
    uint32_t stride = pace->stride;
    if (pace->paid_until > now + WP_PACE_BURST)
        pace->stride = WP_MIN(stride + stride / 16 + 1, (uint32_t)WP_PACE_MAX_STRIDE);
    else
        pace->stride = WP_MAX(stride - stride / 16 - 1, 1u);
}

/* For when only counts are wanted and no clock is read: the stride grows with the count. */
WP_INLINE uint32_t wp_pace_stride_without_clock(struct wp_pace *pace) {
    enum { EVENTS_PER_STEP = 4096, MAX_STRIDE = 64 };
    pace->events += pace->events < EVENTS_PER_STEP * (MAX_STRIDE - 1);
    return 1 + pace->events / EVENTS_PER_STEP;
}

/* How many times over the next drawn wait's time counts. Not the stride: recording a wait slows the
 * holder enough to put the waiter to sleep, so under heavy contention drawn waits are several times
 * longer than the rest. This keeps the sum at what all waits took. It does not depend on the wait
 * to come, so the shares of stacks stay fair. */
WP_INLINE uint32_t wp_pace_time_weight(const struct wp_pace *pace, uint32_t stride) {
    enum { DRAWS_TO_CATCH_UP = 4, MAX_WEIGHT = 1 << 15 };
    if (!pace->usual_wait)
        return stride;
    int64_t weight = pace->unrecorded / DRAWS_TO_CATCH_UP / (int64_t)pace->usual_wait;
    return 1 + (uint32_t)WP_MIN(WP_MAX(weight, (int64_t)0), (int64_t)MAX_WEIGHT);
}

/* How much of a drawn wait is multiplied by its weight. A large weight expects a brief wait, and if
 * the thread lost its core just then, it would make seconds that nobody waited. */
WP_INLINE uint64_t wp_pace_weighted_part(uint32_t weight) {
    const uint64_t most_added = 20 * WP_MILLISECOND;
    return WP_MIN(WP_PACE_COST, most_added / weight);
}

/* `weight` is 0 for a wait that was not drawn. */
WP_INLINE void wp_pace_waited(struct wp_pace *pace, uint64_t time, uint32_t weight) {
    pace->unrecorded += (int64_t)time * (1 - (int64_t)weight);
    if (weight)
        pace->usual_wait = pace->usual_wait ? (pace->usual_wait * 15 + time) / 16 + 1 : time + 1;
}
