/* A correct program with locks, a condition, a fork and a command, for sanitizers to check. */
#include "host.h"

enum { THREADS = 3 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_done = PTHREAD_COND_INITIALIZER;
static long rounds, done;

static void *run(void *unused) {
    while (thread_cpu() < 100 * MS) {
        host_allocate(3000);
        CHECK(!pthread_mutex_lock(&lock));
        rounds++;
        CHECK(!pthread_mutex_unlock(&lock));
    }
    CHECK(!pthread_mutex_lock(&lock));
    done++;
    CHECK(!pthread_cond_signal(&all_done) && !pthread_mutex_unlock(&lock));
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(run, NULL);
    CHECK(!pthread_mutex_lock(&lock));
    while (done < THREADS)
        CHECK(!pthread_cond_wait(&all_done, &lock));
    CHECK(!pthread_mutex_unlock(&lock));
    for (size_t i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    pid_t child = fork();
    if (!child)
        exit(0);
    CHECK(!wait_status(child) && !system("true")); /* NOLINT(*env33-c): that is the point */
    return ok();
}
