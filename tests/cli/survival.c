/* The profile outlives the process, and the process outlives the profiler. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(survival, .init = enter_with_programs, .fini = leave_scratch);

#define EXACT PROFILED(.options = "heap_rate=1 hz=400")

static void assert_whole(const struct wp_profile *profile, const char *label) {
    assert_sum(profile, "cpu", 70e6, 130e6, .function = "hot_loop");
    assert_sum(profile, "alloc_objects", 100, 100, .function = "leak");
    assert_sum(profile, "inuse_space", 100000, 100000, .function = "leak", .label = label);
    assert_sum(profile, "mutex_count", 1, 1, .function = "hold");
}

static pid_t host_pid(void) {
    wait_until("test -e up");
    return (pid_t)figure(shell_ok("cat up").out, "pid");
}

Test(survival, however_a_process_ends_its_profile_says_how_and_is_whole) {
    const struct {
        const char *act, *label;
        int status;
    } ends[] = {
        {"raise=9", "ended=SIGKILL", 128 + SIGKILL},
        {"crash", "ended=SIGSEGV", 128 + SIGSEGV},
        {"raise=6", "ended=SIGABRT", 128 + SIGABRT},
        {"_exit=5", "ended=exit", 5},
        {"exit=0", "ended=exit", 0},
        {"exec nap=1", "ended=exec", 0},
    };
    for (size_t i = 0; i < WP_COUNT(ends); i++) {
        cr_assert_eq(shell("%s acts leak burn=100 contend %s", EXACT, ends[i].act).status,
                     ends[i].status);
        assert_whole(take_profile(), ends[i].label);
    }
}

Test(survival, so_is_that_of_a_killed_grandchild) {
    shell("%s sh -c 'acts fork leak burn=100 contend raise=9; true'", EXACT);
    assert_whole(take_profile(), "ended=*");
}

Test(survival, a_process_killed_in_the_middle_of_recording_leaves_a_sound_profile) {
    for (int round = 0; round < 10; round++) {
        pid_t pid = start("%s acts leak mark=up stacks=1000000 await=never", EXACT);
        kill(host_pid(), SIGKILL);
        cr_assert_eq(finish(pid).status, 128 + SIGKILL);
        assert_sum(take_profile(), "inuse_objects", 100, 100, .function = "leak");
        shell_ok("rm up");
    }
}

Test(survival, ctrl_c_and_sigterm_write_the_profile) {
    for (int to_group = 0; to_group < 2; to_group++) {
        int number = to_group ? SIGINT : SIGTERM;
        pid_t pid = start("%s acts leak burn=100 contend mark=up await=never", EXACT);
        host_pid();
        kill(to_group ? -pid : pid, number);
        cr_assert_eq(finish(pid).status, 128 + number);
        assert_whole(take_profile(), to_group ? "ended=SIGINT" : "ended=SIGTERM");
        shell_ok("rm up");
    }
}

Test(survival, dumps_count_the_live_heap_of_live_processes_only) {
    pid_t pid = start("%s sh -c 'acts leak leak; acts leak mark=up await=never'", EXACT);
    host_pid();
    kill(pid, SIGUSR2);
    wait_until("test -e out.pb.gz");
    struct wp_profile *profile = take_profile();
    assert_sum(profile, "alloc_objects", 300, 300, .function = "leak");
    assert_sum(profile, "inuse_objects", 100, 100, .function = "leak");
}

Test(survival, the_host_goes_on_when_wickprof_is_killed) {
    pid_t pid = start(
        "%s acts mark=up await=go raise=12 leak burn=50 contend fork leak exec burn=50 mark=done",
        EXACT);
    host_pid();
    kill(pid, SIGKILL);
    cr_assert_eq(finish(pid).status, 128 + SIGKILL);
    shell_ok("touch go");
    wait_until("test -e done");
}

Test(survival, the_host_goes_on_while_wickprof_is_stopped) {
    pid_t pid = start(
        "%s sh -c 'acts mark=up await=go; for i in $(seq 30); do acts leak; done; touch done'",
        EXACT);
    host_pid();
    kill(pid, SIGSTOP);
    shell_ok("touch go");
    wait_until("test -e done");
    kill(pid, SIGCONT);
    cr_assert_eq(finish(pid).status, 0);
    assert_sum(take_profile(), "alloc_objects", 3000, 3000, .function = "leak");
}

static void dump(pid_t pid, const char *flags) {
    shell_ok("wickprof dump --symbols names -o taken.pb.gz %s %d", flags, pid);
}

Test(survival, dump_needs_no_signal_and_reads_a_stopped_deadlocked_process) {
    EACH_WAY(way) {
        pid_t pid = start("%s acts leak burn=100 contend deadlock mark=up await=end",
                          PROFILED(.way = way, .options = "heap_rate=1 hz=400 signal=none"));
        kill(host_pid(), SIGSTOP);
        dump(host_pid(), "");
        assert_whole(load_profile("taken.pb.gz"), NULL);
        kill(host_pid(), SIGCONT);
        shell_ok("touch end");
        cr_assert_eq(finish(pid).status, 0);
        assert_whole(take_profile(), NULL);
        shell_ok("rm -f up end taken.pb.gz");
    }
}

Test(survival, dump_can_give_the_change_in_a_window) {
    start("%s acts leak mark=up burn=100000", EXACT);
    dump(host_pid(), "--seconds 0.5");
    struct wp_profile *profile = load_profile("taken.pb.gz");
    assert_none(profile, "alloc_objects", .function = "leak");
    assert_sum(profile, "inuse_objects", 100, 100, .function = "leak");
    assert_sum(profile, "cpu", 1, (double)profile->duration_nanos + 50e6, .function = "hot_loop");
}

Test(survival, dump_explains_a_process_without_the_library_or_no_process) {
    pid_t pid = start("acts mark=up await=end");
    struct outcome outcome = shell("wickprof dump %d", host_pid());
    cr_assert_neq(outcome.status, 0);
    assert_contains(outcome.err, "libwickprof");
    shell_ok("touch end");
    cr_assert_eq(finish(pid).status, 0);
    cr_assert_neq(shell("wickprof dump %d", pid).status, 0);
    cr_assert(access("wickprof.pb.gz", F_OK));
}

Test(survival, dump_refuses_another_users_process) {
    need_root();
    need_program("setpriv");
    shell_ok("cp -r $STAGE copy && chmod 777 .");
    EACH_WAY(way) {
        pid_t pid = start("%s acts leak mark=up await=end", PROFILED(.way = way));
        struct outcome outcome =
            shell(AS_NOBODY "copy/bin/wickprof dump -o stolen.pb.gz %d", host_pid());
        cr_assert(outcome.status && access("stolen.pb.gz", F_OK));
        assert_contains(outcome.err, "user");
        shell_ok("touch end");
        cr_assert_eq(finish(pid).status, 0);
        shell_ok("rm up end");
    }
}

Test(survival, a_process_outside_the_tree_cannot_join_the_profile) {
    pid_t pid = start("%s sh -c 'export -p >settings; acts mark=up await=end'", EXACT);
    host_pid();
    /* It stays until the collector has answered a later caller, and so has looked at it. */
    pid_t stranger = start("sh -c '. ./settings; exec acts leak mark=leaked await=end'");
    wait_until("test -e leaked");
    shell_ok("wickprof dump -q -o meanwhile.pb.gz %d && touch end", pid);
    cr_assert_eq(finish(stranger).status, 0);
    cr_assert_eq(finish(pid).status, 0);
    assert_none(load_profile("out.pb.gz"), "alloc_objects", .function = "leak");
}

Test(survival, a_failed_write_is_reported_and_the_next_delta_has_its_counts) {
    EACH_WAY(way) {
        shell_ok("mkdir folder");
        pid_t pid = start("%s acts leak mark=up await=end leak 2>errors",
                          PROFILED(.way = way, .options = "heap_rate=1 delta=1",
                                   .output = "folder/out.%n.pb.gz"));
        host_pid();
        shell_ok("rmdir folder");
        kill(pid, SIGUSR2);
        wait_until("grep folder/out errors");
        shell_ok("mkdir folder; touch end");
        cr_assert_eq(finish(pid).status, 0);
        assert_sum(load_profiles("folder/*"), "alloc_objects", 200, 200, .function = "leak");
        shell_ok("rm -r folder up end errors");
    }
}

Test(survival, a_full_disk_is_reported_and_leaves_no_partial_file) {
    const char *small_disk = "mkdir -p disk; unshare -Urm sh -c 'mount -t tmpfs -o size=4k none "
                             "disk && \"$@\"; ls -A disk' -";
    if (*shell("%s true", small_disk).err)
        cr_skip_test("a small file system cannot be mounted");
    EACH_WAY(way) {
        struct outcome outcome =
            shell("%s %s acts stacks=20000", small_disk,
                  PROFILED(.way = way, .options = "heap_rate=1", .output = "disk/out.pb.gz"));
        assert_contains(outcome.err, "No space left");
        cr_assert_str_empty(outcome.out);
    }
}

Test(survival, a_limit_on_file_size_kills_nobody) {
    EACH_WAY(way) {
        struct outcome outcome = shell("ulimit -f 8; %s acts stacks=20000 mark=up",
                                       PROFILED(.way = way, .options = "heap_rate=1"));
        cr_assert_lt(outcome.status, 128, "%s", outcome.err);
        cr_assert_str_not_empty(outcome.err);
        cr_assert(way == RUN || !outcome.status);
    }
}
