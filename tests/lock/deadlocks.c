/* Deadlocks, and the long waits that are none, under default settings. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(deadlocks, .init = enter_with_programs, .fini = leave_scratch);

static pid_t get_stuck(enum way way, const char *how) {
    shell_ok("rm -f stuck");
    pid_t pid = start("%s stuck %s", PROFILED(.way = way), how);
    wait_until("test -e stuck");
    return pid;
}

static const char *report_when(pid_t pid, const char *pattern) {
    wait_until("wickprof dump %d -q -o now.pb.gz && wickprof report now.pb.gz | grep -qE '%s'", pid,
               pattern);
    return shell_ok("wickprof report now.pb.gz").out;
}

/* Its kind, and each thread's function and lock in a sorted list. */
static const char *listed(const char *file) {
    return shell_ok("wickprof report %s --json | python3 -c 'import json, sys\n"
                    "for found in json.load(sys.stdin)[\"deadlocks\"]:\n"
                    "  ring = found[\"threads\"]\n"
                    "  for one, other in zip(ring, ring[1:] + ring):\n"
                    "    assert one[\"stack\"]\n"
                    "    assert one[\"holder_tid\"] == other[\"tid\"] or one[\"holder\"] == "
                    "\"[exited]\"\n"
                    "  print(found[\"kind\"], *sorted(t[\"function\"] + \":\" + t[\"lock\"] for t "
                    "in ring))'",
                    file)
        .out;
}

Test(deadlocks, a_cycle_comes_first_and_survives_a_kill) {
    EACH_WAY(way) {
        pid_t pid = get_stuck(way, "cycle 3");
        const char *report = report_when(pid, "^Deadlock");
        assert_contains(report, "3 threads wait for each other");
        cr_assert_lt(strstr(report, "Deadlock"), strstr(report, "Memory"));
        assert_contains(shell_ok("wickprof top %d --refresh 100ms | head -n 8", pid).out,
                        "Deadlock");
        shell_ok("sleep 0.3");
        shell_ok(way == RUN ? "pkill -KILL -x -P %d stuck" : "kill -KILL %d", pid);
        finish(pid);
        wait_until("wickprof report out.pb.gz --json | grep -q '\"ended\\|SIGKILL'");
        cr_assert_str_eq(listed("out.pb.gz"), "cycle dine:forks dine:forks+0x28 dine:forks+0x50\n");
        assert_sum(take_profile(), "block_duration", 3 * 300e6, 0x1p62, .function = "dine",
                   .label = "wait=mutex");
    }
}

Test(deadlocks, each_kind_is_named) {
    static const char *const ways[][2] = {
        {"relock", "relock take_ledger:ledger\n"},
        {"exited", "holder_exited take_ledger:ledger\n"},
        {"join", "cycle join_thread: take_ledger:ledger\n"},
        {"rwlock", "cycle cross:index_lock take_ledger:ledger\n"},
        {"signalled", "cycle await_post:ledger cross:index_lock\n"},
    };
    for (size_t i = 0; i < WP_COUNT(ways); i++) {
        report_when(get_stuck(RUN, ways[i][0]), "^Deadlock");
        cr_expect_str_eq(listed("now.pb.gz"), ways[i][1]);
        end_background();
    }
}

Test(deadlocks, a_long_wait_that_can_end_is_none) {
    static const char *const ways[] = {"held", "forked", "timed"};
    for (size_t i = 0; i < WP_COUNT(ways); i++) {
        const char *report = report_when(get_stuck(RUN, ways[i]),
                                         "([5-9][0-9]{2} ms|[0-9] s)  stuck [0-9]+ wants ledger");
        assert_lacks(report, "eadlock");
        assert_contains(report, "Still waiting");
        assert_contains(report, "held by stuck");
        if (i < 2)
            assert_contains(report, "holder in  hold_on");
        end_background();
    }
}

Test(deadlocks, a_wait_for_readers_has_no_holder) {
    const char *report = report_when(get_stuck(RUN, "reader"),
                                     "([5-9][0-9]{2} ms|[0-9] s)  stuck [0-9]+ wants index_lock");
    assert_lacks(report, "eadlock");
    assert_lacks(report, "held by");
}

Test(deadlocks, time_on_a_condition_is_no_wait_for_its_mutex) {
    report_when(get_stuck(RUN, "woken"), "wants ledger");
    struct wp_profile *profile = load_profile("now.pb.gz");
    assert_sum(profile, "open_waits", 1, (double)profile->duration_nanos - 500e6,
               .label = "lock=ledger");
}

Test(deadlocks, it_stays_on_a_small_screen) {
    report_when(get_stuck(RUN, "cycle 9"), "^Deadlock");
    const char *screen =
        shell_ok("script -qec 'stty rows 24 cols 80; wickprof report now.pb.gz' /dev/null").out;
    assert_contains(screen, "9 threads wait for each other");
    cr_assert_leq(count_lines(screen), 21, "%s", screen);
}

Test(deadlocks, a_process_that_may_not_be_traced_says_so) {
    const char *report =
        shell_ok("HIDDEN=1 %s wickprof run -- timeout --foreground 1 stuck cycle || true",
                 geteuid() ? "" : "setpriv --bounding-set=-sys_ptrace")
            .err;
    assert_contains(report, "deadlocks go unseen");
    assert_lacks(report, "held by");
}

Test(deadlocks, attaching_finds_one_from_before) {
    need_root();
    static const char *const ways[][2] = {{"cycle 2", "cycle dine:forks dine:forks+0x28\n"},
                                          {"rwlock", "cycle cross:index_lock take_ledger:ledger\n"},
                                          {"join", "cycle join_thread: take_ledger:ledger\n"}};
    for (size_t i = 0; i < WP_COUNT(ways); i++) {
        shell_ok("rm -f stuck");
        pid_t pid = start("stuck %s", ways[i][0]);
        wait_until("test -e stuck && ! grep -q '^State:.[^S]' /proc/%d/task/*/status", pid);
        assert_contains(shell_ok("wickprof attach %d --seconds 100ms -o now.pb.gz", pid).err,
                        "Deadlock");
        cr_expect_str_eq(listed("now.pb.gz"), ways[i][1]);
    }
}
