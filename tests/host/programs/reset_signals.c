/* Sets every signal to its default, then ignores them all, then makes them all fatal, as `sort`
 * does with SIGPROF. It reads back just what it set, by whichever call. */
#include "host.h"

static void fatal(int number) {
    CHECK(!number);
}

static bool can_be_handled(int number) {
    return number != SIGKILL && number != SIGSTOP && (number <= SIGSYS || number >= SIGRTMIN);
}

static sighandler_t set_by_sigaction(int number, sighandler_t handler) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_NODEFER}, old, seen;
    action.sa_mask = only(SIGPROF);
    CHECK(!sigaction(number, &action, &old) && !sigaction(number, NULL, &seen));
    CHECK((seen.sa_flags & (SA_NODEFER | SA_SIGINFO | SA_ONSTACK | SA_RESTART)) == SA_NODEFER);
    CHECK(sigismember(&seen.sa_mask, SIGPROF) && !sigismember(&seen.sa_mask, SIGVTALRM));
    return old.sa_handler;
}

int main(void) {
    sighandler_t (*const calls[])(int, sighandler_t) = {signal, set_by_sigaction, sysv_signal};
    sighandler_t handlers[] = {SIG_DFL, SIG_IGN, fatal}, before = SIG_DFL;
    for (size_t call = 0; call < COUNT(calls); call++) {
        for (size_t i = 0; i < COUNT(handlers); i++) {
            for (int number = 1; number <= SIGRTMAX; number++)
                CHECK(!can_be_handled(number) || calls[call](number, handlers[i]) == before);
            before = handlers[i];
            work(50 * MS);
        }
    }
    return ok();
}
