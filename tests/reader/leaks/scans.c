/* The scan for leaks: what it finds, when it is made, and that its pause does no harm. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "support/recording.h"

#include "store/unfinished_call.h"

TestSuite(scans, .init = enter_with_programs, .fini = leave_scratch);

#define LEAKED "unreachable_space"

/* The scan judges the very samples that the live heap has, so no chance lies between the two. A
 * stale word may hide a few of a shape's 256 or more pieces. */
static void check_shapes(const struct wp_profile *profile) {
    static const char *const leaks[] = {"leak_plain", "leak_lists", "leak_cycles", "leak_trees"},
                             *const kept[] = {"keep_cache", "keep_oddly", "keep_in_kernel",
                                              "keep_in_thread", "run_coroutine"};
    for (size_t i = 0; i < WP_COUNT(leaks); i++) {
        double live = (double)SUM(profile, "inuse_space", .function = leaks[i]);
        cr_assert_gt(live, 1 << 20);
        assert_sum(profile, LEAKED, 0.8 * live, 1.001 * live, .function = leaks[i]);
    }
    for (size_t i = 0; i < WP_COUNT(kept); i++)
        assert_some(profile, "inuse_space", .function = kept[i]);
    assert_none(profile, LEAKED, .without = "leak_*");
    cr_assert_gt(figure(comments_of(profile), "leak_scan_pause_nanos"), 0);
    assert_lacks(comments_of(profile), "could not tell");
}

static pid_t await_ready(void) {
    wait_until("test -e ready");
    return (pid_t)strtol(shell_ok("cat ready").out, NULL, 10);
}

static void let_end(pid_t started) {
    shell_ok("touch done");
    struct outcome outcome = finish(started);
    cr_assert(!outcome.status && !strcmp(outcome.out, "ok\n"), "%s%s", outcome.out, outcome.err);
    shell_ok("rm ready done");
}

Test(scans, leaks_are_found_at_exit_and_nothing_else) {
    EACH_WAY(way) {
        struct recording recording =
            RECORD("leaky shapes", .way = way, .options = "types=heap,leaks heap_rate=4096");
        check_shapes(recording.profile);
    }
}

static const char *const allocators[] = {NULL, "libjemalloc.so.2", "libtcmalloc_minimal.so.4"};

Test(scans, other_allocators_blocks_are_told_apart) {
    for (size_t i = 1; i < WP_COUNT(allocators); i++) {
        need_library(allocators[i]);
        check_shapes(RECORD("leaky shapes", .allocator = allocators[i],
                            .options = "types=heap,leaks heap_rate=4096")
                         .profile);
    }
}

Test(scans, dump_scans_a_process_that_was_not_started_for_it) {
    EACH_WAY(way) {
        pid_t started =
                  start("%s leaky shapes wait", PROFILED(.way = way, .options = "heap_rate=4096")),
              pid = await_ready();
        struct outcome outcome = shell_ok("wickprof dump %d -t heap,leaks -o scan.pb.gz", pid);
        assert_contains(outcome.err, "paused the process for");
        check_shapes(load_profile("scan.pb.gz"));
        assert_lacks(shell_ok("wickprof dump %d -o plain.pb.gz", pid).err, "paused");
        let_end(started);
        assert_lacks(column_names(load_profile("plain.pb.gz")), LEAKED);
        assert_lacks(column_names(take_profile()), LEAKED);
        shell_ok("rm scan.pb.gz plain.pb.gz");
    }
}

Test(scans, a_busy_program_is_never_accused) {
    for (size_t i = 0; i < WP_COUNT(allocators); i++) {
        if (allocators[i])
            need_library(allocators[i]);
        pid_t started = start("%s leaky busy wait",
                              PROFILED(.allocator = allocators[i],
                                       .options = "types=heap,leaks heap_rate=2048")),
              pid = await_ready();
        shell_ok(
            "for i in 1 2 3; do wickprof dump %d --symbols none -o scan%zu-$i.pb.gz || exit; done",
            pid, i);
        let_end(started);
        assert_none(take_profile(), LEAKED, .function = "*");
        for (int scan = 1; scan <= 3; scan++) {
            struct wp_profile *profile = load_profile("scan%zu-%d.pb.gz", i, scan);
            cr_assert_gt(figure(comments_of(profile), "leak_scan_samples"), 100);
            cr_assert_eq(sum_all(profile, LEAKED), 0);
        }
    }
}

#ifdef WP_FINISHES_CALLS
Test(scans, no_call_ends_early_and_no_signal_is_lost) {
    pid_t started = start("%s leaky calls wait", PROFILED(.options = "heap_rate=4096")),
          pid = await_ready();
    shell_ok("for i in 1 2 3 4 5; do wickprof dump %d -t leaks --symbols none -o scan$i.pb.gz || "
             "exit; done",
             pid);
    let_end(started);
    cr_assert_gt(sum_all(load_profile("scan5.pb.gz"), LEAKED), 0);
}
#endif

Test(scans, only_a_request_pauses_and_a_profile_without_a_scan_has_no_column) {
    EACH_WAY(way) {
        shell_ok("rm -rf out; mkdir out");
        pid_t started = start(
                  "%s leaky shapes wait",
                  PROFILED(.way = way, .output = "out/%n.pb.gz",
                           .options =
                               "types=heap,leaks heap_rate=4096 interval=100ms symbols=names")),
              pid = await_ready();
        wait_until("ls out/*2.pb.gz");
        assert_lacks(column_names(load_profiles("out/*.pb.gz")), LEAKED);
        struct outcome top = shell("wickprof top %d -t leaks", pid);
        cr_assert_eq(top.status, 1);
        assert_contains(top.err, "wickprof dump PID -t leaks");
        kill(pid, SIGUSR2);
        wait_until("zcat out/*.pb.gz | grep -q leak_scans=1");
        kill(pid, SIGKILL);
        finish(started);
        wait_until("zcat out/*.pb.gz | grep -q 'before it could be scanned'");
        cr_assert_str_eq(shell_ok("rm ready; zgrep -l leak_scans= out/*.pb.gz | wc -l").out, "1\n");
    }
}

Test(scans, a_program_scans_itself_through_the_api_and_the_route) {
    shell_ok("echo '#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include "
             "<wickprof.h>\n"
             "void *kept; void keep(void) { kept = malloc(5000); }"
             " void lose(void) { for (int i = 0; i < 100; i++) malloc(1000); }"
             " int main(void) { struct wick_response r; signal(SIGCHLD, (void (*)(int))abort);"
             " wick_set(\"heap_rate\", \"1\"); if (wick_start(WICK_UNREACHABLE_SPACE)) return 1; "
             "lose(); keep();"
             " if (wick_dump(\"api.pb.gz\") || wick_http_get(\"/debug/pprof/leaks\", &r)) return 2;"
             " fwrite(r.body, 1, r.size, stdout); }' | cc -w -x c - -I$STAGE/include -L$STAGE/lib "
             "-lwickprof "
             "-Wl,-rpath,$STAGE/lib && ./a.out >route.pb.gz");
    const struct wp_profile *profiles[] = {load_profile("api.pb.gz"), load_profile("route.pb.gz")};
    for (size_t i = 0; i < WP_COUNT(profiles); i++) {
        assert_sum(profiles[i], LEAKED, 95000, 100000, .leaf = "lose");
        assert_none(profiles[i], LEAKED, .without = "lose");
    }
}

Test(scans, what_cannot_be_scanned_is_refused_with_the_cause) {
    pid_t started = start("%s leaky shapes wait", PROFILED(.options = "types=cpu"));
    struct outcome outcome = shell("wickprof dump %d -t leaks", await_ready());
    cr_assert_eq(outcome.status, 1);
    assert_contains(outcome.err, "keeps no live heap");
    let_end(started);

    started =
        start("%s leaky shapes wait", PROFILED(.options = "heap_rate=1 collector_memory=16M"));
    outcome = shell("wickprof dump %d -t leaks", await_ready());
    cr_assert_eq(outcome.status, 1);
    assert_contains(outcome.err, "raise collector_memory");
    let_end(started);
}
