/* Forks from several threads at once, with atfork handlers that lock and allocate. The children
 * start threads and fork again. */
#include "host.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take(void) {
    CHECK(!pthread_mutex_lock(&lock));
    host_allocate(1 << 20);
}

static void release(void) {
    host_allocate(1 << 20);
    CHECK(!pthread_mutex_unlock(&lock));
}

static void *run(void *generation) {
    work(40 * MS);
    if ((size_t)generation > 2)
        return NULL;
    pid_t child = fork();
    if (!child) {
        join_thread(start_thread(run, (char *)generation + 1));
        exit(0);
    }
    CHECK(!wait_status(child));
    return NULL;
}

int main(void) {
    CHECK(!pthread_atfork(take, release, release));
    run_threads(3, run);
    return ok();
}
