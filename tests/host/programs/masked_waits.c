/* Blocks every signal, and takes SIGVTALRM and SIGPROF only inside each kind of wait that unmasks.
 * Then it spends its time in such waits, so that samples come just as a signal ends one. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>

#include "host.h"

enum { WAYS = 9 };

/* What ppoll and X/Open's sigpause become in glibc's headers. */
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *limit,
                const sigset_t *mask, size_t room);
int __xpg_sigpause(int number);

static volatile sig_atomic_t handled;

static void note(int number) {
    handled = number;
}

static long wait_by(int way, int number, int events, const sigset_t *mask) {
    struct timespec limit = {.tv_sec = 20};
    struct epoll_event event;
    switch (way) {
    case 0:
        return ppoll(NULL, 0, &limit, mask);
    case 1:
        return __ppoll_chk(NULL, 0, &limit, mask, 0);
    case 2:
        return pselect(0, NULL, NULL, NULL, &limit, mask);
    case 3:
        return epoll_pwait(events, &event, 1, 20000, mask);
    case 4:
        return epoll_pwait2(events, &event, 1, &limit, mask);
    case 5:
        return sigsuspend(mask);
    case 6:
        return __xpg_sigpause(number);
    case 7:
        return syscall(SYS_ppoll, NULL, 0, &limit, mask, 8);
    default:
        return syscall(SYS_pselect6, 0, NULL, NULL, NULL, &limit, (long[]){(long)mask, 8});
    }
}

int main(void) {
    sigset_t all, mask = only(SIGCHLD);
    int events = epoll_create1(0);
    handle(SIGVTALRM, note, 0);
    handle(SIGPROF, note, 0);
    CHECK(!sigfillset(&all) && !sigprocmask(SIG_BLOCK, &all, NULL));
    for (int round = 0; round < 4 * WAYS; round++) {
        int number = round % 4 < 2 ? SIGVTALRM : SIGPROF;
        pid_t child = fork();
        if (!child) {
            nap(10 * MS);
            _exit(kill(getppid(), number));
        }
        handled = 0;
        CHECK(wait_by(round / 4, number, events, &mask) == -1 && errno == EINTR &&
              handled == number);
        CHECK(!wait_status(child));
    }
    handle(SIGUSR1, note, 0);
    for (int64_t round = 0, end = thread_cpu() + 200 * MS; thread_cpu() < end; round++) {
        handled = 0;
        CHECK(!kill(getpid(), SIGUSR1));
        CHECK(wait_by((int)(round % WAYS), SIGUSR1, events, &mask) == -1 && errno == EINTR &&
              handled == SIGUSR1);
    }
    work(20 * MS);
    return ok();
}
