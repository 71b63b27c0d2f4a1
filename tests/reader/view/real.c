/* The views of a real, running program, and `wickprof top` in a real terminal. */
#include "fixture.h"

#define TMUX "tmux -S socket -f /dev/null "

static pid_t runner;

static void start_program(void) {
    enter_scratch();
    runner = start("wickprof run -q -t all -- $BUILD/tests/programs/troubled");
    wait_until("test -s pid");
}

static void stop_program(void) {
    shell("touch stop; test ! -e socket || " TMUX "kill-server");
    finish(runner);
    leave_scratch();
}

TestSuite(real, .init = start_program, .fini = stop_program);

Test(real, a_dump_shows_the_deadlock_and_the_leaked_threads) {
    wait_until("wickprof dump -q $(cat pid) -o now.pb.gz && "
               "wickprof report now.pb.gz -t threads | tee text | grep -q '2 stuck on locks'");
    const char *text = shell_ok("cat text").out;
    assert_contains(text, "s for left");
    assert_contains(text, "s for right");
    assert_before(text, "transfer", "forgotten");
    assert_contains(line_with(text, "forgotten"), "30 90.9% barrier forgotten");
}

Test(real, ctrl_c_ends_a_deadlocked_program_and_keeps_its_stuck_threads) {
    need_program("tmux");
    shell_ok("mkdir own && " TMUX "new-session -d -x 100 -y 50 'cd own; trap : INT; "
             "wickprof run -t all -- $BUILD/tests/programs/troubled; echo status $?; sleep 60'");
    wait_until("wickprof dump -q $(cat own/pid) -t threads -o - --format txt | grep '2 stuck'");
    shell_ok(TMUX "send-keys C-c");
    wait_until(TMUX "capture-pane -p | grep 'status 130'");
    const char *screen = shell_ok(TMUX "capture-pane -p -S -").out;
    assert_contains(line_with(screen, "2 stuck on locks"), "at SIGINT");
    assert_contains(screen, "s for left");
    assert_contains(screen, "s for right");
}

static void see(const char *keys, const char *pattern) {
    if (*keys)
        shell_ok(TMUX "send-keys %s", keys);
    wait_until(TMUX "capture-pane -p | grep -E '%s'", pattern);
}

static void start_top(void) {
    need_program("tmux");
    shell_ok(TMUX "new-session -d -x 80 -y 24 'stty -g >before; wickprof top --refresh 300ms "
                  "$(cat pid); echo status $?; stty -g | cmp - before && echo restored; sleep 60'");
    see("", " burn ");
}

Test(real, top_switches_views_and_restores_the_terminal) {
    start_top();
    see("5", "\\+[0-9.]+ MiB .* leak ");
    see("Right", "2 threads wait for each other");
    see("8", "forgotten");
    see("Space", "paused");
    assert_contains(shell_ok(TMUX "capture-pane -p | head -n 1").out, "troubled ");
    see("q", "restored");
    const char *screen = shell_ok(TMUX "capture-pane -p").out;
    assert_contains(screen, "status 0");
    assert_lacks(screen, "forgotten");
}

Test(real, top_leaves_its_last_view_when_the_process_ends) {
    start_top();
    shell_ok("touch stop");
    see("", "restored");
    const char *screen = shell_ok(TMUX "capture-pane -p -S -").out;
    assert_before(screen, "Live heap", "has ended");
    assert_contains(screen, "status 0");
}

Test(real, top_without_a_terminal_prints_each_update) {
    pid_t top = start("wickprof top -t cpu --refresh 200ms $(cat pid) >text");
    wait_until("test $(grep -c ' burn ' text) -ge 2");
    shell_ok("touch stop");
    cr_assert_eq(finish(top).status, 0);
    const char *text = shell_ok("cat text").out;
    assert_lacks(text, "\033");
    assert_lacks(text, "heap");
}
