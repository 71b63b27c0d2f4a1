/* `wickprof run` stands between the user and the program without being felt. */
#include <criterion/criterion.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(run, .init = enter_with_programs, .fini = leave_scratch);

#define WICKPROF "wickprof run -q --symbols names "

Test(run, stdin_stdout_and_arguments_pass_through) {
    struct outcome outcome =
        shell_ok("echo in | " WICKPROF "-- sh -c 'cat; echo \"$1\"; echo err >&2' - '-o  x'");
    cr_assert_str_eq(outcome.out, "in\n-o  x\n");
    cr_assert_str_eq(outcome.err, "err\n");
    cr_assert_str_eq(shell_ok(WICKPROF "echo -o --hz").out, "-o --hz\n");
}

Test(run, the_program_gets_the_descriptors_signals_and_limits_of_the_caller) {
    const char *look =
        "sh -c 'ls /proc/$$/fd; ulimit -a; umask; exec env -i grep ^Sig[BI] /proc/self/status'";
    const char *before =
        "trap '' HUP CHLD; ulimit -Sn 500; exec 7</dev/null; exec env --block-signal=USR1";
    cr_assert_str_eq(shell_ok("%s " WICKPROF "-- %s", before, look).out,
                     shell_ok("%s %s", before, look).out);
}

Test(run, a_pipe_ends_when_the_program_closes_it) {
    shell_ok(WICKPROF "-- sh -c 'exec >&-; acts await=seen' | { cat; touch seen; }");
}

Test(run, the_exit_status_passes_through) {
    cr_assert_eq(shell(WICKPROF "acts exit=42").status, 42);
    cr_assert_eq(shell(WICKPROF "acts _exit=3").status, 3);
    cr_assert_eq(shell(WICKPROF "acts crash").status, 128 + SIGSEGV);
    cr_assert_eq(shell(WICKPROF "acts raise=%d", SIGKILL).status, 128 + SIGKILL);
}

Test(run, signals_reach_the_program_once) {
    const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGTERM, SIGWINCH};
    for (size_t i = 0; i < WP_COUNT(numbers); i++) {
        pid_t pid = start(WICKPROF "acts catch=%d mark=up await=end >said", numbers[i]);
        wait_until("test -e up");
        kill(pid, numbers[i]);
        wait_until("test -s said && touch end");
        cr_assert_eq(finish(pid).status, 0);
        cr_assert_str_eq(shell_ok("cat said; rm up end said").out, "caught\n");
    }
}

Test(run, a_program_that_handles_sigusr2_keeps_it) {
    EACH_WAY(way) {
        struct recording run = RECORD("acts catch=12 raise=12 raise=12", .way = way);
        cr_assert_str_eq(run.outcome.out, "caught\ncaught\n");
    }
}

Test(run, the_program_owns_the_terminal_and_gets_ctrl_c_once) {
    need_program("script");
    char *typed =
        shell_ok("echo word | script -qec \"" WICKPROF
                 "-- sh -c 'test -t 0 -a -t 1 && read x </dev/tty && echo got \\$x'\" /dev/null")
            .out;
    assert_contains(typed, "got word");
    shell_ok("{ acts await=up; printf '\\003'; until test -s said; do sleep 0.05; done; sleep 0.3; "
             "touch end; } | "
             "script -qec 'exec " WICKPROF "acts catch=2 mark=up await=end >said' /dev/null");
    cr_assert_str_eq(shell_ok("cat said").out, "caught\n");
}

Test(run, the_answer_goes_to_stderr_unless_quiet) {
    struct outcome outcome =
        shell_ok("wickprof run --symbols names --heap-rate 1 -- acts leak burn=200 contend");
    cr_assert_str_empty(outcome.out);
    const char *parts[] = {"hot_loop", "leak", "hold", "kept_out", "wickprof.pb.gz"};
    for (size_t i = 0; i < WP_COUNT(parts); i++)
        assert_contains(outcome.err, parts[i]);
    cr_assert_lt(count_lines(outcome.err), 60);
    assert_some(load_profile("wickprof.pb.gz"), "cpu", .function = "hot_loop");
    cr_assert_str_empty(shell_ok(WICKPROF "acts leak burn=50 contend").err);
}

Test(run, flags_beat_the_environment) {
    shell_ok("WICKPROF_TYPES=cpu WICKPROF_HZ=10 " WICKPROF "--hz 200 acts burn=50");
    struct wp_profile *profile = load_profile("wickprof.pb.gz");
    cr_assert_str_eq(column_names(profile), "cpu");
    cr_assert_eq(profile->period, 5000000);
}

Test(run, the_whole_tree_goes_into_one_profile) {
    shell_ok(WICKPROF "--heap-rate 1 -- sh -c 'cpu_threads 20 & for i in $(seq 50); do acts leak "
                      "fork leak; done; wait'");
    cr_assert_str_eq(shell_ok("ls -A").out, "wickprof.pb.gz\n");
    struct wp_profile *profile = load_profile("wickprof.pb.gz");
    assert_sum(profile, "alloc_objects", 10000, 10000, .function = "leak", .label = "program=acts");
    assert_some(profile, "cpu", .function = "burn_4", .label = "program=cpu_threads");
    cr_assert_gt(count_label_values(profile, "alloc_objects", "pid"), 100);
}

Test(run, the_cpu_time_of_brief_commands_adds_up_to_rusage) {
    struct wp_profile *profile =
        RECORD("measure usage sh -c 'for i in $(seq 500); do /bin/true; done'").profile;
    double used = (double)figure(shell_ok("cat usage").out, "all");
    assert_sum(profile, "cpu", used - sqrt(used * 10e6) - 15e6, 1.2 * used + 50e6, 0);
}

#define UNPROFILED_CHILD "env -u LD_PRELOAD acts burn=300"

Test(run, a_program_that_takes_no_preload_shows_as_unsampled) {
    struct wp_profile *profile =
        RECORD("sh -c '" UNPROFILED_CHILD "; acts burn=200'", .options = "hz=400").profile;
    assert_sum(profile, "cpu", 270e6, 400e6, .leaf = "[unsampled]");
    assert_sum(profile, "cpu", 170e6, 230e6, .function = "hot_loop");
}

Test(run, nothing_is_called_unsampled_where_that_would_mislead) {
    assert_none(RECORD("acts nap=500", .options = "types=cpu,wall wall_hz=1000").profile, "cpu",
                .leaf = "[unsampled]");
    assert_none(RECORD("env WICKPROF_TYPES=heap acts burn=300").profile, "cpu",
                .leaf = "[unsampled]");
    assert_sum(RECORD("acts burn=300").profile, "cpu", 0, 1, .leaf = "[unsampled]");
}

Test(run, a_brief_straggler_is_waited_for) {
    assert_sum(RECORD("acts orphan nap=200 leak", .options = "heap_rate=1").profile,
               "alloc_objects", 100, 100, .function = "leak");
}

Test(run, a_daemon_is_left_running_and_its_profile_written_when_it_ends) {
    /* Through a pipe, which the collector that stays behind must not hold open. */
    shell_ok(
        WICKPROF
        "--heap-rate 1 -- sh -c 'acts leak orphan leak await=end leak >/dev/null 2>&1' 2>&1 | cat");
    assert_sum(load_profile("wickprof.pb.gz"), "alloc_objects", 200, 200, .function = "leak");
    shell_ok("cp wickprof.pb.gz early; touch end");
    wait_until("! cmp -s early wickprof.pb.gz");
    assert_sum(load_profile("wickprof.pb.gz"), "alloc_objects", 300, 300, .function = "leak");
}

Test(run, a_run_inside_a_run_gets_its_own_profile) {
    shell_ok(WICKPROF "-o outer.pb.gz -- " WICKPROF "-o inner.pb.gz --heap-rate 1 -- acts leak");
    assert_sum(load_profile("inner.pb.gz"), "alloc_objects", 100, 100, .function = "leak");
    load_profile("outer.pb.gz");
}

Test(run, a_tree_in_namespaces_of_its_own_is_still_collected) {
    if (shell("unshare -Urpf true").status)
        cr_skip_test("user namespaces are not permitted");
    struct wp_profile *profile =
        RECORD("unshare -Urpf acts leak burn=100", .options = "heap_rate=1").profile;
    assert_sum(profile, "alloc_objects", 100, 100, .function = "leak");
    assert_some(profile, "cpu", .function = "hot_loop");
}
