/* A vfork child resets signals and closes descriptors before its exec, as Python's subprocess does.
 * It shares the parent's memory, but none of that may reach the parent. */
#include "host.h"

static volatile sig_atomic_t received;

static void note(int number) {
    received = number;
}

SITE pid_t spawn(const char *path) {
    /* NOLINTBEGIN(*vfork,*Vfork): it is what is being tested */
    pid_t child = vfork();
    if (!child) {
        for (int number = 1; number < NSIG; number++)
            signal(number, SIG_DFL);
        change_mask(SIG_BLOCK, SIGPROF);
        closefrom(3);
        execl(path, path, (char *)NULL);
        _exit(127);
    }
    return child;
    /* NOLINTEND(*vfork,*Vfork) */
}

int main(void) {
    handle(SIGPROF, note, 0);
    handle(SIGUSR2, note, 0);
    for (int round = 0; round < 10; round++) {
        CHECK(!wait_status(spawn("/bin/true")));
        CHECK(WEXITSTATUS(wait_status(spawn("/absent"))) == 127);
        CHECK(!is_blocked(SIGPROF));
        CHECK(!raise(SIGPROF) && received == SIGPROF);
        CHECK(!raise(SIGUSR2) && received == SIGUSR2);
        work(40 * MS);
    }
    return ok();
}
