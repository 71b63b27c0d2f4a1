/* Has 2,000 threads alive at once, started through C11's call and POSIX's. */
#include <threads.h>

#include "host.h"

enum { THREADS = 2000 };

static pthread_barrier_t everyone;

static void *run(void *unused) {
    pthread_barrier_wait(&everyone);
    work(MS / 4);
    pthread_barrier_wait(&everyone);
    return unused;
}

static int run_c11(void *unused) {
    run(unused);
    return -7;
}

int main(void) {
    static pthread_t threads[THREADS / 2];
    static thrd_t c11_threads[THREADS / 2];
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 256 << 10));
    CHECK(!pthread_setattr_default_np(&attributes));
    CHECK(!pthread_barrier_init(&everyone, NULL, THREADS));
    for (size_t i = 0; i < THREADS / 2; i++) {
        threads[i] = start_thread(run, threads);
        CHECK(thrd_create(&c11_threads[i], run_c11, NULL) == thrd_success);
    }
    for (size_t i = 0; i < THREADS / 2; i++) {
        int result;
        CHECK(join_thread(threads[i]) == threads);
        CHECK(thrd_join(c11_threads[i], &result) == thrd_success && result == -7);
    }
    return ok();
}
