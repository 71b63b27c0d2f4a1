/* Blocks all signals and takes them with sigwait and signalfd. It must get its own, and no other.
 */
#include <sys/signalfd.h>

#include "host.h"

static void *work_then_signal(void *unused) {
    work(200 * MS);
    kill(getpid(), SIGTERM);
    return unused;
}

int main(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_t thread = start_thread(work_then_signal, NULL);
    int number;
    CHECK(!sigwait(&all, &number) && number == SIGTERM);
    join_thread(thread);

    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    work_then_signal(NULL);
    struct signalfd_siginfo info;
    CHECK(read(fd, &info, sizeof info) > 0 && info.ssi_signo == SIGTERM);
    CHECK(read(fd, &info, sizeof info) < 0);
    return ok();
}
