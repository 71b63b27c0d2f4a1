/* A thread allocates just before and just after each way of changing its name, many times over. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/program.h"

enum { ROUNDS = 200 };

static pthread_t renamed;

SITE void allocate(void) {
    free(used(malloc(1)));
}

static void *rename_other(void *unused) {
    CHECK(!pthread_setname_np(renamed, "other"));
    return unused;
}

int main(void) {
    renamed = pthread_self();
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(!pthread_setname_np(renamed, "self"));
        allocate();
        CHECK(!prctl(PR_SET_NAME, "prctl"));
        allocate();
        CHECK(!syscall(SYS_prctl, PR_SET_NAME, "syscall"));
        allocate();
        join_thread(start_thread(rename_other, NULL));
        allocate();
    }
    /* No hook sees this one, so it takes a tick. */
    CHECK(dprintf(open("/proc/thread-self/comm", O_WRONLY), "file") > 0);
    int64_t tick = read_clock(CLOCK_MONOTONIC_COARSE);
    AWAIT(read_clock(CLOCK_MONOTONIC_COARSE) != tick);
    allocate();
}
