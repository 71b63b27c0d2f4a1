/* Needs to stay alone. unshare(CLONE_THREAD) changes nothing, but has CLONE_NEWUSER's check. */
#include <sched.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "host.h"

int main(void) {
    for (int round = 0; round < 10; round++) {
        struct stat tasks;
        CHECK(!unshare(CLONE_THREAD) || errno != EINVAL);
        CHECK(!stat("/proc/self/task", &tasks) && tasks.st_nlink == 3);
        work(30 * MS);
    }
    CHECK(__libc_single_threaded);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1);
    return ok();
}
