/* On a kernel that refuses what came after Linux 4.18. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>

#include "cli/inject/stub.h"
#include "support/recording.h"

#define OLD "$BUILD/tests/ports/programs/old_kernel "

TestSuite(old_kernel, .init = enter_with_programs, .fini = leave_scratch);

Test(old_kernel, a_tree_of_processes_gets_every_type) {
    EACH_WAY(way) {
        struct outcome outcome = shell_ok(OLD WITH_ITS_COLLECTOR
                                          "%s acts burn=100 contend children=2 orphan leak nap=50",
                                          PROFILED(.way = way, .options = "types=all heap_rate=1"));
        cr_assert_str_empty(outcome.err);
        wait_until("wickprof report -t alloc_space --format folded -o - out*.pb.gz | "
                   "awk '/;leak / { sum += $NF } END { exit sum != 300000 }'");
        struct wp_profile *profile = take_profile();
        assert_some(profile, "cpu", .function = "hot_loop");
        assert_some(profile, "block_duration", .function = "kept_out");
    }
}

Test(old_kernel, resident_pages_are_found_one_by_one) {
    shell_ok(OLD "wickprof run -q -t resident_space -o out.pb.gz -- acts leak");
    assert_some(take_profile(), "resident_space", .leaf = "[file acts]");
}

Test(old_kernel, perf_records_a_running_process_until_it_ends) {
    need_program("perf");
    if (shell("perf record -e cpu-clock -o probe.data true").status)
        cr_skip_test("perf cannot record here");
    pid_t host = start("acts burn=100000");
    pid_t command =
        start(OLD "wickprof attach --driver perf --interval 200ms -o out.folded %d", host);
    wait_until("grep -q hot_loop out.folded");
    kill(host, SIGKILL);
    struct outcome outcome = finish(command);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    assert_contains(outcome.err, "hot_loop");
    finish(host);
}

Test(old_kernel, our_threads_still_have_descriptors_of_their_own) {
    pid_t run = start(OLD "wickprof run -q -t wall -- acts mark=up await=end 7>hosts");
    pid_t host = marked_pid("up");
    wait_until("cd /proc/%d/task; ours=$(dirname $(grep -l wickprof */comm)) && "
               "test -e $ours/fd/0 -a ! -e $ours/fd/7 -a -e %d/fd/7",
               host, host);
    shell_ok("touch end");
    cr_assert_eq(finish(run).status, 0);
}

Test(old_kernel, doctor_and_attach_say_what_is_missing) {
    assert_contains(shell_ok(OLD "wickprof doctor").out, "Linux 5.9");
#if WP_CAN_INJECT
    pid_t host = start("acts mark=up await=end");
    assert_contains(shell(OLD "wickprof attach %d", marked_pid("up")).err, "Linux 5.9");
    shell_ok("touch end");
    cr_assert_eq(finish(host).status, 0);
#endif
}
