/* Makes children with _Fork and with the bare system call, which run no atfork handlers. */
#include <sys/syscall.h>

#include "host.h"

int main(void) {
    for (int round = 0; round < 6; round++) {
        void *inherited = used(malloc(4 << 20));
        work(30 * MS);
        pid_t child = round % 2 ? _Fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        free(inherited);
        if (!child) {
            work(30 * MS);
            exit(0);
        }
        CHECK(!wait_status(child));
    }
    return ok();
}
