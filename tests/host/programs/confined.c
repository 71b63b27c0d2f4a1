/* confined user|root|both: gives up its user, its root folder or both, then goes on working in new
 * threads and a child. */
#include <grp.h>
#include <sys/stat.h>

#include "host.h"

enum { NOBODY = 65534 };

static void *run(void *unused) {
    work(150 * MS);
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    pthread_t early = start_thread(run, NULL);
    if (strcmp(argv[1], "user") != 0) {
        mkdir("jail", 0555);
        CHECK(!chroot("jail") && !chdir("/"));
    }
    if (strcmp(argv[1], "root") != 0)
        CHECK(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
    join_thread(early);
    run_threads(2, run);
    pid_t child = fork();
    if (!child) {
        run(NULL);
        _exit(0);
    }
    CHECK(!wait_status(child));
    return ok();
}
