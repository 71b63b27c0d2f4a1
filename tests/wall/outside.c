/* Where the time went and when, under default settings: the collector looks from outside. */
#include <criterion/criterion.h>
#include <string.h>

#include "pprof/comments.h"
#include "support/recording.h"

TestSuite(outside, .init = enter_with_programs, .fini = leave_scratch);

Test(outside, a_sleep_has_its_whole_stack_and_no_old_calls) {
    static const struct setup setups[] = {
        {.way = RUN}, {.way = PRELOAD}, {.options = "types=wall"}};
    for (const struct setup *setup = setups; setup < setups + WP_COUNT(setups); setup++) {
        struct recording run = record("stalls alone", setup);
        /* Each end of the sleep is known to within one look. */
        assert_truth(&run, 0.25);
        assert_none(run.profile, "wall", .function = "load_config", .without = "start_up");
        assert_none(run.profile, "wall", .function = "fill_with_old_calls",
                    .label = "state=sleeping");
        assert_none(run.profile, "wall", .root = "[truncated]", .label = "state=sleeping");
    }
}

Test(outside, a_sleep_that_is_cut_at_alloca_gets_no_false_advice) {
    /* Its main uses alloca, and is called through a pointer. */
    shell_ok("wickprof run -q -t wall -o p.pb.gz -- acts nap=500");
    const char *report = shell_ok("wickprof report --label state=sleeping p.pb.gz").out;
    assert_contains(report, "alloca");
    assert_lacks(report, "-fasynchronous");
}

Test(outside, it_needs_no_thread_in_the_program) {
    pid_t pid = start("%s acts mark=up await=end", PROFILED(.way = PRELOAD));
    cr_assert_eq(count_lines(shell_ok("ls /proc/%d/task", marked_pid("up")).out), 1);
    shell_ok("touch end");
    cr_assert_eq(finish(pid).status, 0);
}

Test(outside, idle_threads_come_after_the_sleep_that_matters) {
    const char *report = shell_ok("wickprof run -- stalls pool").err;
    const char *table = strstr(report, "\nAsleep");
    assert_contains(report, "\nTime  ");
    cr_assert(table && strstr(table, "load_config") &&
                  strstr(table, "load_config") < strstr(table, "await_job"),
              "%s", report);
    assert_lacks(table, "nanosleep.c"); /* a CPU sample may fall there */
    assert_lacks(report, "no samples");
    assert_lacks(report, "Lock contention");
    cr_assert_leq(count_lines(report), 41);
}

Test(outside, the_times_add_up_on_a_shared_core) {
    shell_ok("core=$(taskset -cp $$ | sed 's/.*[ ,-]//'); for i in 1 2; do taskset -c $core acts "
             "burn=600 & done; %s taskset -c $core acts burn=300; wait",
             PROFILED(.way = RUN));
    struct wp_profile *profile = take_profile();
    double user = (double)wp_comments_count(profile, "used_user_nanos");
    double kernel = (double)wp_comments_count(profile, "used_kernel_nanos");
    double queued = (double)wp_comments_count(profile, "used_core_wait_nanos");
    cr_assert(user + kernel >= 300e6 && user + kernel < 400e6, "%s", comments_of(profile));
    cr_assert(queued > 300e6 && user + kernel + queued < (double)profile->duration_nanos * 1.05,
              "%s", comments_of(profile));
    assert_sum(profile, "wall", queued, queued, .leaf = "[waiting for a core]");
}

Test(outside, a_range_has_what_ran_then) {
    EACH_WAY(way) {
        struct outcome run = shell_ok("%s stalls burst", PROFILED(.way = way));
        struct wp_profile *whole = load_profile("out.pb.gz");
        shell_ok("wickprof convert out.pb.gz --from %ldms --until %ldms -o cut.pprof",
                 (long)((figure(run.out, "from") - whole->time_nanos) / 1000000),
                 (long)((figure(run.out, "until") - whole->time_nanos) / 1000000));
        struct wp_profile *cut = load_profile("cut.pprof");
        double ran = (double)SUM(whole, "cpu", .function = "rebuild_index");
        assert_sum(cut, "cpu", 0.8 * (double)sum_all(cut, "cpu"), ran * 1.001,
                   .function = "rebuild_index");
        assert_sum(cut, "cpu", 0.8 * ran, ran * 1.001, .function = "rebuild_index");
        take_profile();
    }
}

Test(outside, the_summary_names_a_stall_and_the_command_for_it) {
    const char *report =
        shell_ok("wickprof run -- sh -c 'acts nap=400 burn=200; stalls alone; acts nap=500'").err;
    assert_contains(report, "asleep in load_config");
    const char *command = strstr(report, "wickprof report --from");
    cr_assert(command, "%s", report);
    const char *closer = shell_ok("%.*s", (int)strcspn(command, "\n"), command).out;
    assert_contains(closer, "load_config");
    assert_lacks(closer, "hot_loop");
}
