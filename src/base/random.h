/* Random numbers for sampling (SplitMix64). Signal-safe. No floating point is used, because its
 * flags and traps are the host's. */
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "base/hash.h"

WP_INLINE uint64_t wp_random(uint64_t *state) {
    uint64_t z = *state += WP_HASH_MULTIPLIER;
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

WP_INLINE uint32_t wp_random_below(uint64_t *state, uint32_t bound) {
    return (uint32_t)((wp_random(state) >> 32) * bound >> 32);
}

/* numerator / denominator, rounded up or down at random so that the mean is exact. */
WP_INLINE uint64_t wp_random_quotient(uint64_t *state, uint64_t numerator, uint64_t denominator) {
    return (numerator + wp_random(state) % denominator) / denominator;
}
