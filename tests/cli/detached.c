/* The collector that a plain preload starts. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(detached, .init = enter_with_programs, .fini = leave_scratch);

#define PRELOADED PROFILED(.way = PRELOAD, .options = "heap_rate=1")

static void assert_leaked(const char *file, int count) {
    assert_sum(load_profile("%s", file), "alloc_objects", count, count, .function = "leak");
}

static pid_t collector_of(pid_t host) {
    const char *found =
        shell_ok("for p in $(pgrep -x wickprof-collec); do grep -qsa 'WICKPROF__HOST=[0-9]* %d ' "
                 "/proc/$p/environ && echo pid=$p; done; :",
                 host)
            .out;
    return (pid_t)figure(found, "pid");
}

Test(detached, the_profile_survives_exec_and_exit_and_is_there_on_return) {
    shell_ok("%s acts leak exec leak _exit=0", PRELOADED);
    assert_leaked("out.pb.gz", 200);
}

Test(detached, it_survives_a_kill_and_says_so) {
    shell(WITH_ITS_COLLECTOR "%s acts leak raise=9", PRELOADED);
    assert_sum(load_profile("out.pb.gz"), "inuse_objects", 100, 100, .function = "leak",
               .label = "ended=*");
}

Test(detached, it_keeps_none_of_the_hosts_descriptors_and_ends_with_the_last_host) {
    shell_ok("%s sh -c 'exec >&- 2>&- 7>&-; acts await=seen' 2>&1 7>&1 | { cat; touch seen; }",
             PRELOADED);
    pid_t pid = start("%s acts mark=first orphan mark=up await=end leak", PRELOADED);
    pid_t daemon = marked_pid("up");
    cr_assert_eq(finish(pid).status, 0);
    pid_t collector = collector_of(pid);
    cr_assert_eq(getsid(collector), collector);
    shell_ok("touch end");
    wait_until("! grep -qs ') [^Z]' /proc/%d/stat", collector);
    char file[32];
    snprintf(file, sizeof file, "out.%d.pb.gz", daemon);
    assert_leaked(file, 100);
}

Test(detached, it_outlives_a_sigterm_to_the_whole_service_and_saves_at_once) {
    pid_t pid = start("%s acts leak mark=up await=end leak", PRELOADED);
    kill(collector_of(marked_pid("up")), SIGTERM);
    wait_until("test -e out.pb.gz");
    assert_leaked("out.pb.gz", 100);
    shell_ok("touch end");
    cr_assert_eq(finish(pid).status, 0);
    assert_leaked("out.pb.gz", 200);
}

Test(detached, the_host_goes_on_without_it) {
    const int numbers[] = {SIGSTOP, SIGKILL};
    for (size_t i = 0; i < WP_COUNT(numbers); i++) {
        pid_t pid = start("%s acts leak mark=up await=end raise=12 fork exec leak", PRELOADED);
        pid_t collector = collector_of(marked_pid("up"));
        kill(collector, numbers[i]);
        wait_until("! grep -qs ') [RSD]' /proc/%d/stat && touch end", collector);
        struct outcome outcome = finish(pid);
        cr_assert_eq(outcome.status, 0);
        if (numbers[i] == SIGKILL) {
            assert_contains(outcome.err, "the collector was killed");
        } else {
            kill(collector, SIGCONT);
            wait_until("! grep -qs ') [^Z]' /proc/%d/stat && rm up end", collector);
            assert_leaked("out.pb.gz", 100);
        }
    }
}

Test(detached, a_descendant_with_other_options_gets_what_it_asks_for) {
    shell_ok(
        WITH_ITS_COLLECTOR
        "%s sh -c 'WICKPROF_OUTPUT=other.pb.gz acts leak; WICKPROF_DELTA=0 exec acts leak leak'",
        PRELOADED);
    assert_leaked("other.pb.gz", 100);
    assert_leaked("out.pb.gz", 200);
}

Test(detached, as_pid_1_the_host_and_its_children_write_for_themselves) {
    if (shell("unshare -Urpf --mount-proc true").status)
        cr_skip_test("namespaces are not permitted");
    struct outcome outcome =
        shell_ok("unshare -Urpf --mount-proc %s measure usage acts leak", PRELOADED);
    cr_assert_eq(count_lines(outcome.err), 1, "%s", outcome.err);
    assert_contains(outcome.err, "loses it at an exec");
    assert_leaked("out.pb.gz", 0);
    assert_sum(take_profile(), "alloc_objects", 100, 100, .function = "leak");
}

Test(detached, a_first_child_can_still_begin_a_new_pid_namespace) {
    if (shell("unshare -Urp true").status)
        cr_skip_test("namespaces are not permitted");
    shell_ok("unshare -Urp %s acts fork leak", PRELOADED);
}

Test(detached, a_preloaded_program_can_still_use_the_api) {
    need_program("python3");
    const char *calls = "import ctypes, os; w = ctypes.CDLL(None); assert not w.wick_dump(None) "
                        "and os.path.exists(\"out.1.pb.gz\");"
                        "assert not w.wick_set(b\"output\", b\"\") and not w.wick_set(b\"output\", "
                        "b\"mine.pb.gz\")";
    shell_ok(WITH_ITS_COLLECTOR "%s $(python3 -c 'import sys; print(sys.executable)') -c '%s'",
             PROFILED(.way = PRELOAD, .output = "out.%n.pb.gz"), calls);
    cr_assert_str_eq(shell_ok("ls").out, "mine.pb.gz\nout.1.pb.gz\n");
}

Test(detached, root_writes_nothing_where_a_process_that_dropped_root_points_it) {
    need_root();
    shell_ok("chmod 755 . && mkdir -p app/profiles closed && chown -R 65534 app && echo mine | tee "
             "closed/p.pb.gz >notes.txt");
    shell_ok(WITH_ITS_COLLECTOR "%s " AS_NOBODY
                                "sh -c 'mv app/profiles app/old; ln -s ../closed app/profiles'",
             PROFILED(.way = PRELOAD, .output = "app/profiles/p.pb.gz"));
    shell_ok(WITH_ITS_COLLECTOR "%s " AS_NOBODY "bash -c 'exec -a notes true'",
             PROFILED(.way = PRELOAD, .output = "%e.txt"));
    cr_assert_str_eq(shell_ok("cat closed/* notes.txt").out, "mine\nmine\n");
    shell_ok("ln -sfn old app/profiles && chown -h 65534 app/profiles && %s true",
             PROFILED(.way = PRELOAD, .output = "app/profiles/p.pb.gz"));
    load_profile("app/old/p.pb.gz");
}

Test(detached, the_file_has_the_hosts_latest_umask) {
    cr_assert_str_eq(
        shell_ok("umask 022; %s bash -c 'umask 077'; stat -c %%a out.pb.gz", PRELOADED).out,
        "600\n");
}

Test(detached, it_holds_no_file_or_folder_that_its_processes_have_left) {
    shell_ok("cp $(command -v acts) brief");
    pid_t pid = start("%s sh -c './brief leak; exec acts mark=up await=end'", PRELOADED);
    pid_t collector = collector_of(marked_pid("up"));
    cr_assert_str_eq(shell_ok("readlink /proc/%d/cwd", collector).out, "/\n");
    /* It first writes the file of the process that has ended. */
    wait_until("cat /proc/%d/maps >maps && ! grep -q brief maps && touch end", collector);
    cr_assert_eq(finish(pid).status, 0);
    assert_sum(take_profile(), "alloc_objects", 100, 100, .function = "leak");
}

Test(detached, the_auxiliary_vector_still_follows_the_environment) {
    shell_ok("echo 'int main(int n, char **a, char **e) { while (*e++) {} for (long *v = (long "
             "*)e; *v; v += 2) "
             "if (*v == 6) return v[1] < 4096; return 1; }' | cc -xc - -o walker && %s ./walker",
             PRELOADED);
}
