/* When a thread gives up perf's clock for the ticks, and when it takes it back. */
#include "cpu/clock_choice.h"

#include <criterion/criterion.h>

#include "base/clock.h"

#define TICK (4 * WP_MILLISECOND)

enum { NEVER = 10000 };

static struct wp_tick_verdict window(uint64_t switches, uint64_t elapsed_ms) {
    return (struct wp_tick_verdict){.switches = switches,
                                    .cpu_time = 250 * WP_MILLISECOND,
                                    .elapsed = elapsed_ms * WP_MILLISECOND,
                                    .is_known = true,
                                    .has_fair_ticks = true};
}

/* The first of `count` threads that are all alike. */
static int windows_until_ticks(struct wp_clock_choice *threads, size_t count,
                               struct wp_tick_verdict each) {
    int windows = 0;
    for (; !threads->prefers_ticks && windows < NEVER; windows++)
        for (size_t i = 0; i < count; i++)
            wp_clock_choice_review(&threads[i], &each);
    return windows;
}

Test(clock_choice, a_pool_takes_the_ticks_though_one_of_its_threads_alone_would_not) {
    struct wp_clock_choice alone = {0}, pool[8] = {0};
    cr_assert_eq(windows_until_ticks(pool, 8, window(2000, 4000)), 7);
    cr_assert_eq(windows_until_ticks(&alone, 1, window(2000, 4000)), NEVER);
}

Test(clock_choice, a_thread_that_seldom_sleeps_keeps_perf_however_many_there_are) {
    struct wp_clock_choice pool[8] = {0};
    cr_assert_eq(windows_until_ticks(pool, 8, window(500, 300)), NEVER);
}

Test(clock_choice, one_quiet_window_does_not_end_it_but_two_do) {
    struct wp_clock_choice thread = {0};
    struct wp_tick_verdict busy = window(2000, 500), quiet = window(2000, 60000);
    windows_until_ticks(&thread, 1, busy);
    wp_clock_choice_review(&thread, &busy);
    wp_clock_choice_review(&thread, &quiet);
    cr_assert(thread.prefers_ticks);
    wp_clock_choice_review(&thread, &quiet);
    cr_assert_not(thread.prefers_ticks);
}

Test(clock_choice, one_unfair_window_ends_it_and_the_next_try_comes_later_each_time) {
    struct wp_clock_choice thread = {0};
    struct wp_tick_verdict fair = window(2000, 500), unfair = fair;
    unfair.has_fair_ticks = false;
    const int expected[] = {6, 12, 36, 132};
    for (size_t i = 0; i < WP_COUNT(expected); i++) {
        cr_assert_eq(windows_until_ticks(&thread, 1, fair), expected[i]);
        wp_clock_choice_review(&thread, &unfair);
        cr_assert_not(thread.prefers_ticks);
    }
    /* A long time of fair ticks makes up for it. */
    windows_until_ticks(&thread, 1, fair);
    for (int i = 0; i < 1000; i++)
        wp_clock_choice_review(&thread, &fair);
    wp_clock_choice_review(&thread, &unfair);
    cr_assert_eq(windows_until_ticks(&thread, 1, fair), 12);
}

Test(clock_choice, time_that_the_ticks_missed_is_told_from_a_long_system_call) {
    struct wp_clock_choice thread = {0};
    windows_until_ticks(&thread, 1, window(2000, 500));
    cr_assert_not(wp_clock_choice_was_missed(&thread, 5 * TICK, TICK, TICK));
    cr_assert_not(wp_clock_choice_was_missed(&thread, 100 * TICK, 100 * TICK, TICK));
    cr_assert(thread.prefers_ticks);
    cr_assert(wp_clock_choice_was_missed(&thread, 100 * TICK, 101 * TICK, TICK));
    cr_assert_not(thread.prefers_ticks);
}
