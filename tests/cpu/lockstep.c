/* The detector of lockstep, on simulated threads. */
#include "cpu/lockstep.h"

#include <criterion/criterion.h>

#include "base/random.h"

enum { TICK = 4000, PERIOD = 10000, SAMPLES = 600 }; /* microseconds */

static struct wp_thread_usage used;

static struct wp_thread_usage usage(void) {
    return used;
}

/* The share of samples that are called in lockstep, for a thread that works for `work` in every
 * `round`, which begins up to `jitter` late. */
static double share_in_lockstep(uint64_t round, uint64_t work, uint64_t jitter) {
    struct wp_tick_pattern pattern = {0};
    uint64_t seed = 1, samples = 0, found = 0;
    used = (struct wp_thread_usage){0};
    for (uint64_t start = TICK - 100; samples < SAMPLES;) {
        uint64_t before = used.cpu_time;
        for (uint64_t tick = (start / TICK + 1) * TICK; tick <= start + work; tick += TICK) {
            used.tick_time += TICK;
            used.cpu_time = before + tick - start;
            if (used.cpu_time / PERIOD > samples) {
                samples = used.cpu_time / PERIOD;
                found += wp_lockstep_note(&pattern, tick, TICK, usage).in_lockstep;
            }
        }
        used.cpu_time = before + work;
        used.sleeps += work < round;
        start += round + wp_random(&seed) % (jitter + 1);
    }
    return (double)found / SAMPLES;
}

Test(lockstep, a_loop_at_a_multiple_or_a_part_of_the_tick_is_found) {
    cr_assert_gt(share_in_lockstep(20000, 4000, 0), 0.9);
    cr_assert_gt(share_in_lockstep(40000, 9000, 0), 0.9);
    cr_assert_gt(share_in_lockstep(8000, 1000, 0), 0.9);
    cr_assert_gt(share_in_lockstep(1000, 300, 0), 0.9);
    cr_assert_gt(share_in_lockstep(4000, 2700, 0), 0.9);
}

Test(lockstep, a_thread_that_drifts_or_wakes_at_random_or_never_rests_is_not) {
    cr_assert_lt(share_in_lockstep(20070, 4000, 0), 0.1);
    cr_assert_eq(share_in_lockstep(10000, 4000, 20000), 0);
    cr_assert_eq(share_in_lockstep(300, 100, 500), 0);
    cr_assert_eq(share_in_lockstep(20000, 20000, 0), 0);
}

/* Whether ticks would be fair to a thread with perf's clock, which samples it at any moment. In
 * every `round` it works for `work`, and the ticks find it running for `found` of that round. */
static bool is_fair_under_perf(uint64_t round, uint64_t work, uint64_t found) {
    enum { PERF_PERIOD = 10382 };
    struct wp_tick_pattern pattern = {0};
    struct wp_tick_verdict verdict = {0};
    for (uint64_t ran = PERF_PERIOD, windows = 0; windows < 2; ran += PERF_PERIOD) {
        used = (struct wp_thread_usage){ran, ran * found / work, ran / 100, 0};
        verdict = wp_lockstep_note(&pattern, ran / work * round + ran % work, TICK, usage);
        windows += verdict.is_known;
    }
    return verdict.has_fair_ticks;
}

Test(lockstep, a_paced_loop_is_seen_before_it_is_given_to_the_ticks) {
    cr_assert(is_fair_under_perf(3170, 100, 100));
    cr_assert(is_fair_under_perf(130, 100, 100));
    cr_assert_not(is_fair_under_perf(20000, 4000, 4000));
    cr_assert_not(is_fair_under_perf(40000, 9000, 8000));
    cr_assert_not(is_fair_under_perf(4000, 600, 0));
    cr_assert_not(is_fair_under_perf(4000, 2700, 4000));
}

/* Of a thread that has a third of a core, and is preempted 100 times for each sample. */
static uint64_t switches_in_second_window(uint64_t sleeps_for_each_sample) {
    struct wp_tick_pattern pattern = {0};
    struct wp_tick_verdict verdict = {0};
    for (uint64_t sample = 1; sample <= 2 * WP_TICK_WINDOW; sample++) {
        used = (struct wp_thread_usage){sample * PERIOD, sample * PERIOD,
                                        sample * sleeps_for_each_sample, sample * 100};
        verdict = wp_lockstep_note(&pattern, 3 * sample * PERIOD, TICK, usage);
    }
    return verdict.switches;
}

Test(lockstep, preemptions_count_as_switches_only_for_a_thread_that_rests) {
    cr_assert_eq(switches_in_second_window(2), WP_TICK_WINDOW * 102);
    cr_assert_eq(switches_in_second_window(0), 0);
}
