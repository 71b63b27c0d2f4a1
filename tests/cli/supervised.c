/* To a service manager, a shell or a container, `wickprof run` is the program. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/recording.h"

TestSuite(supervised, .init = enter_with_programs, .fini = leave_scratch);

#define WICKPROF "wickprof run -q --symbols names "

Test(supervised, sockets_the_watchdog_and_readiness_work) {
    const char *bare = shell_ok("service_manager service_manager").out;
    cr_assert_str_eq(bare, "READY=1\nFDSTORE=1 with a descriptor\nWATCHDOG=1\n");
    EACH_WAY(way) {
        cr_assert_str_eq(shell_ok("service_manager %s service_manager", PROFILED(.way = way)).out,
                         bare);
    }
}

enum target { TO_RUN, TO_GROUP, TO_EACH };

/* A second signal, to `run` alone, comes through only after it has dealt with the first. */
static void check_arrives_once(int number, enum target target) {
    pid_t pid =
        start(WICKPROF "acts catch=%d catch=%d mark=up await=end >said", number, SIGRTMAX - 1);
    pid_t host = marked_pid("up");
    if (target == TO_EACH) /* stopped, it cannot answer before the last has been signalled */
        shell_ok("kill -STOP %d; kill -%d %d $(pgrep -P %d); kill -CONT %d", pid, number, pid, pid,
                 pid);
    else
        kill(target == TO_GROUP ? -pid : pid, number);
    wait_until("test -s said");
    kill(pid, SIGRTMAX - 1);
    wait_until("test $(wc -l <said) -ge 2 && touch end");
    cr_assert_eq(finish(pid).status, 0, "signal %d to %d", number, host);
    cr_assert_str_eq(shell_ok("cat said; rm up end said").out, "caught\ncaught\n", "signal %d",
                     number);
}

Test(supervised, every_signal_that_the_program_handles_reaches_it) {
    const int numbers[] = {SIGUSR2, SIGTTIN, SIGTTOU, SIGTSTP, SIGCONT, SIGCHLD,
                           SIGSEGV, SIGSYS,  SIGPIPE, SIGALRM, SIGPROF, SIGRTMIN};
    for (size_t i = 0; i < WP_COUNT(numbers); i++)
        check_arrives_once(numbers[i], TO_RUN);
}

Test(supervised, a_signal_to_the_group_or_to_each_process_arrives_once) {
    const int numbers[] = {SIGTERM, SIGHUP, SIGUSR2, SIGRTMIN};
    for (size_t i = 0; i < WP_COUNT(numbers); i++) {
        check_arrives_once(numbers[i], TO_GROUP);
        check_arrives_once(numbers[i], TO_EACH);
    }
}

Test(supervised, the_dump_signal_reaches_a_program_that_waits_for_it) {
    const char *ways[] = {"sigwait", "signalfd"};
    for (size_t i = 0; i < WP_COUNT(ways); i++) {
        pid_t pid = start(WICKPROF "waits_for_signal %s %d", ways[i], SIGUSR2);
        wait_until("rm up");
        kill(pid, SIGUSR2);
        cr_assert_str_eq(finish(pid).out, "ok\n");
    }
}

Test(supervised, the_job_stops_and_goes_on_as_one) {
    for (int to_group = 0; to_group < 2; to_group++) {
        pid_t pid = start(WICKPROF "acts mark=up await=end"), host = marked_pid("up");
        kill(to_group ? -pid : pid, SIGTSTP);
        wait_until("grep -q ') T ' /proc/%d/stat && grep -q ') T ' /proc/%d/stat", pid, host);
        kill(to_group ? -pid : pid, SIGCONT);
        shell_ok("touch end");
        cr_assert_eq(finish(pid).status, 0);
        shell_ok("rm up end");
    }
}

Test(supervised, as_pid_1_it_reaps_orphans) {
    if (shell("unshare -Urpf --mount-proc true").status)
        cr_skip_test("namespaces are not permitted");
    shell_ok("unshare -Urpf --mount-proc " WICKPROF
             "-- sh -c 'acts orphan nap=50 mark=up; acts await=up; . ./up; while test -e "
             "/proc/$pid; do sleep 0.02; done'");
}

Test(supervised, sigterm_ends_a_wait_for_a_reader_and_the_other_files_are_written) {
    const char *outputs[] = {"-o fifo", "-o - >fifo"};
    shell_ok("mkfifo fifo");
    for (size_t i = 0; i < WP_COUNT(outputs); i++) {
        if (i) {
            start("sh -c 'dd if=/dev/zero of=fifo oflag=nonblock; touch full; sleep 600' 3<>fifo");
            wait_until("test -e full");
        }
        pid_t pid = start(WICKPROF "%s -o out.pb.gz acts mark=up", outputs[i]);
        wait_until("! kill -0 %d", marked_pid("up"));
        kill(pid, SIGTERM);
        struct outcome outcome = finish(pid);
        cr_assert_eq(outcome.status, 1, "%s: %d %s", outputs[i], outcome.status, outcome.err);
        assert_contains(outcome.err, "nothing is reading it");
        cr_assert(take_profile());
        shell_ok("rm up");
    }
}

Test(supervised, sigterm_ends_a_wait_before_the_program_starts) {
    shell_ok("mkfifo token");
    pid_t pid = start(WICKPROF "--http unix:socket --http-token @token touch started");
    wait_until("test $(ls /proc/%d/task | wc -l) -gt 1", pid);
    kill(pid, SIGTERM);
    cr_assert_eq(finish(pid).status, 128 + SIGTERM);
    cr_assert(access("started", F_OK));
}

Test(supervised, dump_speaks_to_no_collector_but_its_targets) {
    pid_t other = start(WICKPROF "-o other.pb.gz sh -c 'echo $WICKPROF__COLLECTOR | cut -c-25 "
                                 ">name; exec acts mark=other await=end'");
    marked_pid("other");
    shell_ok("wickprof dump -q -o p.pb.gz %d && kill -STOP %d", other, other);
    const char *connections = "grep -c \"@$(cat name)\" /proc/net/unix";
    const char *before = shell_ok("%s", connections).out;
    EACH_WAY(way) {
        pid_t pid =
            start("%s acts leak mark=up await=go", PROFILED(.way = way, .options = "heap_rate=1"));
        shell_ok("wickprof dump -q -o p.pb.gz %d && touch go", marked_pid("up"));
        assert_sum(load_profile("p.pb.gz"), "alloc_objects", 100, 100, .function = "leak");
        cr_assert_eq(finish(pid).status, 0);
        shell_ok("rm up go");
    }
    cr_assert_str_eq(shell_ok("%s", connections).out, before);
    shell_ok("touch end; kill -CONT %d", other);
    cr_assert_eq(finish(other).status, 0);
}

Test(supervised, dump_waits_for_a_collector_that_is_busy) {
    shell_ok("cc -shared -fPIC \"$SOURCE/tests/cli/busy_collector.c\" -o busy.so");
    pid_t pid = start("env LD_PRELOAD=./busy.so " WICKPROF "--heap-rate 1 -o out.pb.gz sh -c "
                      "'acts leak; exec acts mark=up await=end'");
    shell_ok("touch busy && wickprof dump -q -o p.pb.gz %d && touch end", marked_pid("up"));
    cr_assert(access("busy", F_OK));
    /* Only the collector knows the child that has ended. */
    assert_sum(load_profile("p.pb.gz"), "alloc_objects", 100, 100, .function = "leak");
    cr_assert_eq(finish(pid).status, 0);
}

Test(supervised, a_program_that_stops_itself_gives_the_shell_its_terminal_back) {
    need_program("tmux");
    shell_ok("tmux -S t new -d 'bash --norc' && tmux -S t send \"" WICKPROF
             "sh -c 'kill -TSTP \\$\\$; touch on'; touch back\" Enter");
    wait_until("test -e back");
    shell_ok("test ! -e on && tmux -S t send 'fg; exit' Enter");
    wait_until("test -e on");
}

Test(supervised, a_signal_to_each_process_arrives_once_in_a_session_of_its_own) {
    pid_t pid = start(WICKPROF "setsid acts catch=1 catch=%d mark=up await=end >said", SIGRTMIN);
    marked_pid("up");
    wait_until("test $(pgrep -c -g %d) = 1", pid);
    shell_ok("kill -STOP %d; kill -HUP %d $(pgrep -P %d); kill -CONT %d", pid, pid, pid, pid);
    wait_until("test -s said");
    kill(-pid, SIGRTMIN);
    wait_until("test $(wc -l <said) -ge 2 && touch end");
    cr_assert_eq(finish(pid).status, 0);
    cr_assert_str_eq(shell_ok("cat said").out, "caught\ncaught\n");
}

Test(supervised, readiness_leaves_a_network_namespace) {
    need_program("python3");
    if (shell("unshare -Urn true").status)
        cr_skip_test("namespaces are not permitted");
    const char *open = "import os, socket; s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM);";
    pid_t manager = start("python3 -c '%s s.bind(\"notify\"); print(s.recv(99).decode())'", open);
    wait_until("test -e notify");
    shell_ok("NOTIFY_SOCKET=$PWD/notify " WICKPROF
             "unshare -Urn python3 -c '%s s.sendto(b\"READY=1\", os.environ[\"NOTIFY_SOCKET\"])'",
             open);
    cr_assert_str_eq(finish(manager).out, "READY=1\n");
}
