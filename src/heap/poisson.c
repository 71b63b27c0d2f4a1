#include "heap/poisson.h"

#include "base/random.h"

/* Fractions have 31 bits after the point. */
#define ONE (UINT64_C(1) << 31)
#define LN_2 UINT64_C(1488522236)

enum { LOG_BITS = 24, CERTAIN_RATES = 22 /* exp(-22) is below 2^-31 */ };

uint64_t wp_poisson_gap(uint32_t rate, uint64_t *random) {
    /* -log2(u): leading zeros give the whole part, and each squaring of the rest one more bit. */
    uint64_t u = wp_random(random) | 1;
    unsigned zeros = (unsigned)__builtin_clzll(u);
    uint64_t mantissa = u << zeros >> 32, fraction = 0;
    for (unsigned bit = 0; bit < LOG_BITS; bit++) {
        mantissa = mantissa * mantissa >> 31;
        uint64_t carry = mantissa >> 32;
        fraction = fraction << 1 | carry;
        mantissa >>= carry;
    }
    uint64_t minus_log2 = ((uint64_t)(zeros + 1) << LOG_BITS) - fraction;
    return ((minus_log2 * LN_2 >> 31) * rate >> LOG_BITS) + 1;
}

/* (1 - exp(-x)) / x for x up to 1, by its series. */
static uint64_t chance_over_x(uint64_t x) {
    uint64_t sum = ONE;
#pragma GCC unroll 12
    for (unsigned n = 13; n >= 2; n--)
        sum = ONE - (sum * x >> 31) / n;
    return sum;
}

struct wp_weight wp_poisson_weight(uint64_t size, uint32_t rate, uint64_t *random) {
    if (rate <= 1 || !size || size / CERTAIN_RATES >= rate)
        return (struct wp_weight){size, 1};
    uint64_t scaled_bytes; /* with 16 bits after the point */
    if (size <= rate) {
        uint64_t share = chance_over_x((size << 31) / rate);
        scaled_bytes = (uint64_t)rate * ((ONE << 31) / share) >> 15;
    } else {
        uint64_t part = (size << 26) / rate; /* x / 32 */
        uint64_t miss = ONE - (part * chance_over_x(part) >> 31);
        for (unsigned i = 0; i < 5; i++)
            miss = miss * miss >> 31;
        scaled_bytes = size * ((ONE << 26) / (ONE - miss)) >> 10;
    }
    return (struct wp_weight){wp_random_quotient(random, scaled_bytes, 1 << 16),
                              (uint32_t)wp_random_quotient(random, scaled_bytes, size << 16)};
}
