/* CPU time, against what threads read from their own clocks. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "support/recording.h"

TestSuite(cpu, .init = enter_with_programs, .fini = leave_scratch);

Test(cpu, threads_at_1_2_4_are_within_5_percent) {
    struct recording run = RECORD("cpu_threads 1000", .way = RUN);
    assert_truth(&run, 0.05);
    struct recording preload = RECORD("cpu_threads 300", .way = last_way(), .options = "hz=250");
    assert_truth(&preload, 0.05);
}

Test(cpu, a_rate_above_the_kernel_tick_keeps_the_total) {
    struct recording run = RECORD("cpu_threads 300", .options = "hz=4000");
    assert_truth(&run, 0.05);
}

Test(cpu, threads_shorter_than_a_period_are_accounted_for) {
    struct recording run = RECORD("cpu_short_threads 1500");
    double samples = 1500 * 0.002 * 100;
    assert_truth(&run, 4 / sqrt(samples));
}

Test(cpu, hz_sets_the_period_and_the_number_of_samples) {
    struct recording run = RECORD("acts burn=600", .options = "hz=50");
    cr_assert_eq(run.profile->period, 20000000);
    const char *comments = comments_of(run.profile);
    cr_assert_eq(figure(comments, "hz"), 50);
    assert_measured(llabs(figure(comments, "cpu_samples") - 30) <= 5, "%s", comments);
}

Test(cpu, sleeping_is_not_counted) {
    struct recording run = RECORD("acts nap=300 burn=100");
    assert_sum(run.profile, "cpu", 0, 10e6, .function = "rest");
    assert_sum(run.profile, "cpu", 70e6, 130e6, .function = "hot_loop");
}

Test(cpu, the_perf_clock_samples_faster_than_the_tick_or_says_why_not) {
    EACH_WAY(way) {
        struct recording run =
            RECORD("cpu_threads 150", .way = way, .options = "clock=perf hz=2000");
        assert_truth(&run, 0.1);
        const char *comments = comments_of(run.profile);
        if (strstr(comments, "warning: "))
            assert_contains(comments, "perf");
        else
            assert_measured(figure(comments, "cpu_samples") > 1500, "%s", comments);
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
