/* Starts itself anew from a handler that blocks every signal, as a daemon may on SIGHUP. The new
 * program must find none pending. */
#include "host.h"

static char self[4096];

static void restart(int number) {
    (void)number;
    spin(20000000);
    execl(self, self, "again", (char *)NULL);
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1) {
        sigset_t set;
        sigemptyset(&set);
        CHECK(!sigpending(&set) && sigisemptyset(&set));
        CHECK(!sigprocmask(SIG_SETMASK, &set, NULL));
        work(200 * MS);
        return ok();
    }
    CHECK(realpath("/proc/self/exe", self));
    work(50 * MS);
    struct sigaction action = {.sa_handler = restart};
    sigfillset(&action.sa_mask);
    CHECK(!sigaction(SIGHUP, &action, NULL));
    return raise(SIGHUP) + 1;
}
