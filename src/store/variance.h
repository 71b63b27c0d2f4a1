/* How far chance moves what a sample adds to a counter. Variances add up, where a count of samples
 * would not tell a block that is always seen from one that stands for thousands. Signal-safe, and
 * with no floating point, whose flags are the host's. */
#pragma once

#include "base/clock.h"
#include "base/sample_types.h"

/* An amount's error is measured in this many bytes or nanoseconds, so that its square fits. */
enum { WP_ERROR_UNIT = 256 };

struct wp_variances {
    uint64_t count, amount;
};

WP_INLINE uint64_t wp_error_squared(uint64_t error) {
    uint64_t units =
        WP_MIN(error / WP_ERROR_UNIT + (error % WP_ERROR_UNIT != 0), (uint64_t)INT32_MAX);
    return units * units;
}

/* For one or more samples of blocks of about one size. A sample's error in bytes is at most the
 * rate, and near that unless the block is so large that it is hardly ever missed. */
WP_INLINE struct wp_variances wp_heap_variances(uint64_t objects, uint64_t bytes, uint32_t rate) {
    enum { CERTAIN_RATES = 6 };
    uint64_t blocks = WP_MAX(objects, UINT64_C(1));
    if (rate <= 1 || bytes / blocks / CERTAIN_RATES >= rate)
        return (struct wp_variances){0, 0};
    uint64_t samples = WP_MAX(WP_MIN(bytes / rate, blocks), UINT64_C(1));
    return (struct wp_variances){objects * (blocks / samples - 1),
                                 bytes ? samples * wp_error_squared(rate) : 0};
}

/* For one sample. */
WP_INLINE struct wp_variances wp_variances_of(enum wp_group group, uint64_t count, uint64_t amount,
                                              uint32_t heap_rate) {
    /* Whether threads meet at a lock is chance, and so is a time slice of each wait. */
    const uint64_t time_slice = 10 * WP_MILLISECOND;
    switch (group) {
    case WP_GROUP_HEAP:
        return wp_heap_variances(count, amount, heap_rate);
    case WP_GROUP_TEMPORARY:
        return (struct wp_variances){count * (count - 1), 0};
    case WP_GROUP_MUTEX:
    case WP_GROUP_BLOCK:
    case WP_GROUP_WAKE:
        return (struct wp_variances){
            count * count,
            wp_error_squared(WP_MIN(amount, WP_MAX(count, UINT64_C(1)) * time_slice))};
    default: /* with no count, the time was read from a clock */
        return (struct wp_variances){0, count ? wp_error_squared(amount) : 0};
    }
}

/* For readers: in the unit of the count (0) or of the amount (1), squared. */
WP_INLINE double wp_variance_in_units(uint64_t variance, size_t which) {
    return (double)variance * (which ? WP_ERROR_UNIT * WP_ERROR_UNIT : 1);
}
