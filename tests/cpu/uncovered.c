/* CPU time that the usual thread's timer does not see, and clocks that lie. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/recording.h"

TestSuite(uncovered, .init = enter_with_programs, .fini = leave_scratch);

Test(uncovered, a_timers_notification_is_sampled) {
    struct recording run = RECORD("cpu_loops notified", .way = PRELOAD, .options = "hz=400");
    assert_truth(&run, 0.1);
}

Test(uncovered, a_thread_that_takes_no_signal_is_counted_under_its_name) {
    EACH_WAY(way) {
        struct wp_profile *profile = RECORD("cpu_loops deaf", .way = way).profile;
        assert_sum(profile, "cpu", 350e6, 450e6, .leaf = "[unsampled]", .label = "thread=deaf");
    }
}

Test(uncovered, a_child_with_no_preload_is_in_the_delta_in_which_it_ended) {
    shell_ok("wickprof run -q -t cpu --delta -o p.%%n.pb.gz -- sh -c '"
             "env -u LD_PRELOAD acts burn=300; sleep 1.2; kill -USR2 $PPID;"
             " until [ -e p.1.pb.gz ]; do sleep 0.1; done'");
    assert_sum(load_profile("p.1.pb.gz"), "cpu", 250e6, 400e6, .leaf = "[unsampled]");
    assert_sum(load_profile("p.2.pb.gz"), "cpu", 0, 150e6, .leaf = "[unsampled]");
}

Test(uncovered, a_frozen_clock_changes_no_figure) {
    shell_ok("echo '#include <time.h>\nint clock_gettime(clockid_t clock, struct timespec *now)"
             " { *now = (struct timespec){1577836800, 0}; return 0; }' |"
             " cc -shared -fPIC -x c - -o freeze.so");
    shell_ok(
        "echo '#include <pthread.h>\n#include <unistd.h>\n"
        "void *rest(void *unused) { usleep(200000); return unused; }"
        "int main(void) { pthread_t t; pthread_create(&t, 0, rest, 0); pthread_join(t, 0); }' |"
        " cc -pthread -x c - -o joins");
    EACH_WAY(way) {
        struct wp_profile *profile =
            RECORD("./joins", .way = way, .allocator = "./freeze.so").profile;
        assert_sum(profile, "block_duration", 20e6, 10e9, .label = "wait=join");
        cr_assert_geq(profile->duration_nanos, 200000000);
        cr_assert_gt(profile->time_nanos / 1000000000, 1700000000);
    }
}
