/* errno is 0 at the start, and survives computing, allocating and waiting. */
#include "host.h"

#define ERRNO (*(volatile int *)&errno)
#define KEEPS_ERRNO(statement)                                                                     \
    do {                                                                                           \
        ERRNO = EDOM;                                                                              \
        statement;                                                                                 \
        CHECK(ERRNO == EDOM);                                                                      \
    } while (0)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *run(void *unused) {
    CHECK(ERRNO == 0);
    FOR_A_WHILE {
        KEEPS_ERRNO(host_allocate(5000));
        KEEPS_ERRNO(pthread_mutex_lock(&lock));
        KEEPS_ERRNO(spin(50000));
        KEEPS_ERRNO(pthread_mutex_unlock(&lock));
        KEEPS_ERRNO(is_blocked(SIGPROF));
    }
    return unused;
}

int main(void) {
    CHECK(ERRNO == 0);
    KEEPS_ERRNO(run_threads(2, run));
    return ok();
}
