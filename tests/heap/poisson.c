/* The heap sampler's integer arithmetic, against the C library's floating point. */
#include <criterion/criterion.h>
#include <math.h>

#include "heap/poisson.c" // NOLINT(bugprone-suspicious-include): it is not in the reader

Test(poisson, gaps_are_exponential) {
    enum { DRAWS = 1000000, RATE = 512 << 10 };
    uint64_t random = 5;
    double sum = 0, beyond[4] = {0};
    for (int i = 0; i < DRAWS; i++) {
        uint64_t gap = wp_poisson_gap(RATE, &random);
        sum += (double)gap;
        for (int k = 0; k < 4; k++)
            beyond[k] += (double)gap > ldexp(RATE, k - 2);
    }
    cr_assert_float_eq(sum / DRAWS / RATE, 1, 0.004);
    for (int k = 0; k < 4; k++)
        cr_assert_float_eq(beyond[k] / DRAWS, exp(-ldexp(1, k - 2)), 0.002);
}

Test(poisson, a_sample_stands_for_itself_over_its_chance) {
    enum { DRAWS = 20000 };
    static const uint32_t rates[] = {2, 100, 4096, 512 << 10, 1 << 30};
    uint64_t random = 6;
    for (size_t r = 0; r < sizeof rates / sizeof *rates; r++) {
        for (uint64_t size = 1; size < (uint64_t)rates[r] * 100; size += size / 2 + 1) {
            double bytes = 0, objects = 0, chance = -expm1(-(double)size / rates[r]);
            for (int i = 0; i < DRAWS; i++) {
                struct wp_weight weight = wp_poisson_weight(size, rates[r], &random);
                bytes += (double)weight.bytes;
                objects += weight.objects;
            }
            cr_assert_float_eq(bytes / DRAWS * chance / (double)size, 1, 0.01, "%lu at %u",
                               (unsigned long)size, rates[r]);
            cr_assert_float_eq(objects / DRAWS * chance, 1, 0.01);
        }
    }
}
