/* Forks, vforks and spawns while other threads allocate. Forked children allocate too. */
#include <spawn.h>

#include "host.h"

static char *const arguments[] = {"true", NULL};

SITE pid_t vfork_true(void) {
    pid_t child = vfork(); /* NOLINT(*insecureAPI.vfork): it is what is being tested */
    if (!child) {
        execv("/bin/true", arguments);
        _exit(127);
    }
    return child;
}

static void start_children(void) {
    pid_t child;
    for (int i = 0; i < 8; i++) {
        if (!(child = fork())) {
            alarm(20);
            work(MS / 10);
            _exit(0);
        }
        CHECK(!wait_status(child));
    }
    CHECK(!wait_status(vfork_true()));
    CHECK(!posix_spawn(&child, "/bin/true", NULL, NULL, arguments, environ));
    CHECK(!wait_status(child));
}

static void *run(void *number) {
    FOR_A_WHILE {
        if (number)
            work(MS);
        else
            start_children();
    }
    return NULL;
}

int main(void) {
    run_threads(3, run);
    return ok();
}
