/* May write only small files and has no descriptor to spare, yet starts threads and children. */
#include <sys/resource.h>

#include "host.h"

static void limit(int resource, rlim_t most) {
    CHECK(!setrlimit(resource, &(struct rlimit){most, most}));
}

static void *run(void *unused) {
    work(200 * MS);
    return unused;
}

static void fork_briefly(void) {
    pid_t child = fork();
    if (!child) {
        work(10 * MS);
        exit(0);
    }
    CHECK(!wait_status(child));
}

int main(void) {
    pid_t child = fork();
    if (!child) {
        limit(RLIMIT_FSIZE, 100);
        fork_briefly();
        limit(RLIMIT_SIGPENDING, 0);
        fork_briefly();
        exit(0);
    }
    CHECK(!wait_status(child));
    limit(RLIMIT_NOFILE, 32);
    while (dup(STDIN_FILENO) >= 0) {
    }
    run_threads(2, run);
    fork_briefly();
    closefrom(3);
    return ok();
}
