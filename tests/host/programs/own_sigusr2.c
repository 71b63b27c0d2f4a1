/* Uses SIGUSR2 for itself: with a handler, ignored, then with sigtimedwait. None may be lost. */
#include "host.h"

static volatile sig_atomic_t received;

static void note(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    received = info->si_value.sival_int;
}

int main(void) {
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO}, old;
    CHECK(!sigaction(SIGUSR2, &action, &old) && old.sa_handler == SIG_DFL);
    for (int i = 1; i <= 20; i++) {
        sigqueue(getpid(), SIGUSR2, (union sigval){.sival_int = i});
        CHECK(received == i);
        work(10 * MS);
    }
    signal(SIGUSR2, SIG_IGN);
    raise(SIGUSR2);
    CHECK(signal(SIGUSR2, SIG_DFL) == SIG_IGN);
    change_mask(SIG_BLOCK, SIGUSR2);
    sigset_t set = only(SIGUSR2);
    for (int i = 0; i < 20; i++) {
        kill(getpid(), SIGUSR2);
        work(10 * MS);
        CHECK(sigtimedwait(&set, NULL, &(struct timespec){1, 0}) == SIGUSR2);
    }
    return ok();
}
