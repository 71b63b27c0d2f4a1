/* One thread calls exit while others allocate, hold locks, start threads and hold stdio's lock. */
#include "host.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *run(void *number) {
    if (number == (void *)0) {
        work(250 * MS);
        exit(ok());
    }
    if (number == (void *)1) {
        flockfile(stdin);
        pause();
    }
    for (;;) {
        CHECK(!pthread_mutex_lock(&lock));
        work(MS);
        run_threads(1, used);
        CHECK(!pthread_mutex_unlock(&lock));
    }
}

int main(void) {
    run_threads(4, run);
}
