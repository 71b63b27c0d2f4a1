/* CPU time, against what threads read from their own clocks. */
#include <criterion/criterion.h>
#include <linux/perf_event.h>
#include <math.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(cpu, .init = enter_with_programs, .fini = leave_scratch);

Test(cpu, threads_at_1_2_4_are_within_5_percent) {
    struct recording run = RECORD("cpu_threads 1500", .way = RUN);
    assert_truth(&run, 0.05);
    struct recording preload = RECORD("cpu_threads 1000", .way = last_way(), .options = "hz=1000");
    assert_truth(&preload, 0.05);
}

Test(cpu, a_rate_above_the_kernel_tick_keeps_the_total) {
    struct recording run = RECORD("cpu_threads 300", .options = "clock=timer hz=4000");
    assert_truth(&run, 0.05);
}

Test(cpu, threads_shorter_than_a_period_are_accounted_for) {
    struct recording run = RECORD("cpu_short_threads 1500");
    /* 300 samples are expected, so 5 standard deviations are 29%. */
    assert_truth(&run, 5 / sqrt(1500 * 0.002 * 100));
}

/* They start too fast for all to get perf's clock. Each has an even chance of a sample. */
Test(cpu, threads_shorter_than_a_period_count_the_same_on_either_clock) {
    struct recording run = RECORD("cpu_short_threads 2000", .options = "hz=250");
    assert_truth(&run, 5 / sqrt(2000));
}

Test(cpu, hz_sets_the_period_and_the_number_of_samples) {
    struct recording run = RECORD("acts burn=600", .options = "hz=50");
    cr_assert_eq(run.profile->period, 20000000);
    const char *comments = comments_of(run.profile);
    cr_assert_eq(figure(comments, "hz"), 50);
    cr_assert(llabs(figure(comments, "cpu_samples") - 30) <= 5, "%s", comments);
}

Test(cpu, sleeping_is_not_counted) {
    struct recording run = RECORD("acts nap=300 burn=300");
    /* A sample, of a little over 10 ms, may fall on the way into the sleep or out of it. */
    assert_sum(run.profile, "cpu", 0, 25e6, .function = "rest");
    assert_sum(run.profile, "cpu", 250e6, 350e6, .function = "hot_loop");
}

static void need_perf_clock(void) {
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof clock,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    if (prctl(PR_GET_SECCOMP) > 0 || close((int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0)))
        cr_skip_test("perf cannot record here");
}

Test(cpu, the_perf_clock_samples_faster_than_the_tick) {
    need_perf_clock();
    EACH_WAY(way) {
        struct recording run =
            RECORD("cpu_threads 500", .way = way, .options = "clock=perf hz=4000");
        assert_truth(&run, 0.1);
        const char *comments = comments_of(run.profile);
        cr_assert(figure(comments, "cpu_samples") > 10000, "%s", comments);
    }
}

Test(cpu, the_perf_clock_does_not_harm_hosts_that_close_descriptors_or_sleep) {
    const char *hosts[] = {"close_all_fds", "sleep_not_interrupted", "block_all_signals",
                           "thread_churn"};
    for (size_t i = 0; i < WP_COUNT(hosts); i++) {
        struct recording run = RECORD(hosts[i], .options = "clock=perf hz=4000");
        cr_assert_str_eq(run.outcome.out, "ok\n");
        assert_some(run.profile, "cpu", 0);
    }
}

/* About 200 samples in the first and 1,000 in the second, so each bound is five deviations. */
Test(cpu, the_perf_clock_is_the_default_and_keeps_step_with_no_loop) {
    need_perf_clock();
    struct recording run = RECORD("cpu_loops paced", .options = "hz=1000");
    assert_truth(&run, 0.4);
}

/* The return takes up to three windows of 96 ms. The program measures only after six. */
Test(cpu, the_perf_clock_returns_to_a_thread_that_begins_to_keep_step) {
    need_perf_clock();
    struct recording run = RECORD("cpu_loops turning", .options = "hz=1000");
    assert_truth(&run, 0.4);
}

/* One late wake-up lets a tick find it, which brings its samples back. */
Test(cpu, the_perf_clock_may_stay_away_between_ticks_but_the_time_is_counted) {
    need_perf_clock();
    struct wp_profile *profile = RECORD("cpu_loops hiding", .options = "hz=1000").profile;
    int64_t counted = SUM(profile, "cpu", .function = "first") +
                      SUM(profile, "cpu", .function = "second") +
                      SUM(profile, "cpu", .leaf = "[unsampled]");
    cr_assert(counted > 300e6 && counted < 600e6, "%s", heaviest(profile, "cpu"));
}

Test(cpu, the_perf_clock_leaves_kernel_time_with_the_code_that_caused_it) {
    need_perf_clock();
    struct recording run = RECORD("cpu_loops faults", .way = last_way(), .options = "hz=1000");
    assert_truth(&run, 0.2);
}

Test(cpu, the_timer_alone_is_right_too) {
    struct recording run = RECORD("cpu_threads 600", .options = "clock=timer");
    assert_truth(&run, 0.05);
}
