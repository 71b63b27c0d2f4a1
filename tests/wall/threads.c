/* `wall` and `threads`: where every thread is, running or asleep. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>

#include "support/recording.h"

TestSuite(threads, .init = enter_with_programs, .fini = leave_scratch);

Test(threads, wall_counts_running_sleeping_and_waiting_alike) {
    EACH_WAY(way) {
        struct wp_profile *profile = RECORD("acts idlers=1 nap=500 burn=300", .way = way,
                                            .options = "types=wall wall_hz=100")
                                         .profile;
        double whole = (double)profile->duration_nanos;
        assert_sum(profile, "wall", 400e6, whole - 250e6, .function = "rest",
                   .label = "state=sleeping");
        assert_sum(profile, "wall", 200e6, whole - 400e6, .function = "hot_loop",
                   .label = "state=running");
        assert_sum(profile, "wall", 700e6, whole * 1.05, .function = "idler",
                   .label = "wait=semaphore");
        assert_some(profile, "wall", .function = "main", .leaf = "*nanosleep");
    }
}

Test(threads, wall_counts_the_time_in_which_the_observer_could_not_look) {
    pid_t run = start("%s acts mark=up await=end",
                      PROFILED(.way = PRELOAD, .options = "types=wall,threads wall_hz=100"));
    pid_t host = marked_pid("up");
    kill(host, SIGSTOP);
    shell_ok("sleep 0.5; touch end");
    kill(host, SIGCONT);
    cr_assert_eq(finish(run).status, 0);
    struct wp_profile *profile = take_profile();
    assert_sum(profile, "wall", 500e6, (double)profile->duration_nanos * 1.05, 0);
}

static int long_waits_for_locks(const struct wp_profile *profile) {
    uint32_t key = wp_profile_find_string(profile, "waited");
    uint32_t lock = wp_profile_find_string(profile, "lock");
    int count = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct wp_label *waited = wp_sample_label(profile, i, key);
        count += waited && waited->number > 200000000 && wp_sample_label(profile, i, lock);
    }
    return count;
}

/* Reads timed dumps until `count` threads are in `function`, since a thread is seen only at the
 * next look. So is the length of its wait. */
static struct wp_profile *look_at(enum way way, const char *acts, const char *function, int count,
                                  int long_waits) {
    pid_t pid = start("%s acts %s nap=300 mark=up nap=600000",
                      PROFILED(.way = way, .options = "types=threads interval=50ms"), acts);
    wait_until("test -e up && rm -f out.pb.gz");
    struct wp_profile *profile;
    int tries = 0;
    do {
        wait_until("test -e out.pb.gz");
        profile = take_profile();
    } while ((SUM(profile, "threads", .function = function) < count ||
              !SUM(profile, "threads", .function = "main") ||
              long_waits_for_locks(profile) < long_waits) &&
             ++tries < 50);
    kill(pid, SIGTERM);
    cr_assert_eq(finish(pid).status, 128 + SIGTERM);
    shell_ok("rm -f up out.pb.gz");
    return profile;
}

Test(threads, a_deadlock_shows_both_threads_their_locks_and_how_long) {
    EACH_WAY(way) {
        struct wp_profile *profile = look_at(way, "deadlock", "take_both", 2, 2);
        assert_sum(profile, "threads", 1, 1, .leaf = "take_both", .label = "lock=left_lock",
                   .and_label = "wait=mutex");
        assert_sum(profile, "threads", 1, 1, .leaf = "take_both", .label = "lock=right_lock",
                   .and_label = "state=sleeping");
        assert_sum(profile, "threads", 3, 3, 0);
        cr_assert_eq(long_waits_for_locks(profile), 2);
    }
}

Test(threads, a_thread_leak_is_counted_and_ended_threads_are_not) {
    EACH_WAY(way) {
        struct wp_profile *profile = look_at(way, "locks=20 idlers=300", "idler", 300, 0);
        assert_sum(profile, "threads", 300, 300, .function = "idler");
        assert_sum(profile, "threads", 1, 1, .function = "main");
        assert_sum(profile, "threads", 301, 301, 0);
    }
}

Test(threads, a_thread_that_jumped_out_of_a_wait_is_seen_where_it_is_now) {
    struct wp_profile *profile = look_at(RUN, "abandon", "rest", 1, 0);
    assert_sum(profile, "threads", 1, 1, .function = "rest");
    assert_none(profile, "threads", .label = "wait=semaphore");
}

Test(threads, looking_at_them_interrupts_and_harms_nobody) {
    const char *hosts[] = {"sleep_not_interrupted", "thread_churn", "own_thread_stacks",
                           "main_exits_first",      "cancellation", "close_all_fds",
                           "block_all_signals",     "coroutines"};
    for (size_t i = 0; i < WP_COUNT(hosts); i++) {
        struct recording run =
            RECORD(hosts[i], .way = i % 2 ? last_way() : RUN, .options = "types=all wall_hz=1000");
        cr_assert_str_eq(run.outcome.out, "ok\n", "%s printed: %s", hosts[i], run.outcome.out);
        assert_some(run.profile, "wall", 0);
    }
}
