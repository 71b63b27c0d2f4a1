/* Its children die of SIGPROF and SIGVTALRM, at once or after a one-shot handler. */
#include "host.h"

static volatile sig_atomic_t received;

static void note(int number) {
    received = number;
}

static void die_of(int number, bool handle_once) {
    pid_t child = fork();
    if (!child) {
        if (handle_once)
            handle(number, note, SA_RESETHAND);
        work(20 * MS);
        CHECK(!handle_once || (!received && !raise(number) && received == number));
        CHECK(handler_of(number) == SIG_DFL);
        kill(getpid(), number);
        nap(10000 * MS);
        _exit(0);
    }
    int status = wait_status(child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == number);
}

int main(void) {
    for (int once = 0; once < 2; once++) {
        die_of(SIGPROF, once);
        die_of(SIGVTALRM, once);
        work(150 * MS);
    }
    return ok();
}
