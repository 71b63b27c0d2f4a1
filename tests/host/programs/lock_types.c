/* Threads of two processes fight over shared recursive, error-checking, priority-inheriting and
 * robust mutexes and an rwlock, each of which guards a counter. */
#include "host.h"

enum { MUTEXES = 4, THREADS = 2 };

static struct {
    pthread_mutex_t mutexes[MUTEXES];
    pthread_rwlock_t rwlock;
    long counters[MUTEXES + 1];
    atomic_long rounds;
} * shared;

static void count(int which) {
    long before = shared->counters[which];
    spin(20000);
    host_allocate(3000);
    shared->counters[which] = before + 1;
}

static void *run(void *unused) {
    FOR_A_WHILE {
        for (int i = 0; i < MUTEXES; i++) {
            pthread_mutex_t *mutex = &shared->mutexes[i];
            CHECK(!pthread_mutex_lock(mutex));
            CHECK(i != 0 || (!pthread_mutex_lock(mutex) && !pthread_mutex_unlock(mutex)));
            CHECK(i != 1 || pthread_mutex_lock(mutex) == EDEADLK);
            count(i);
            CHECK(!pthread_mutex_unlock(mutex));
        }
        CHECK(!pthread_rwlock_wrlock(&shared->rwlock));
        CHECK(pthread_rwlock_rdlock(&shared->rwlock) == EDEADLK);
        count(MUTEXES);
        CHECK(!pthread_rwlock_unlock(&shared->rwlock));
        shared->rounds++;
    }
    return unused;
}

static void make_locks(void) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    for (int i = 0; i < MUTEXES; i++) {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
        CHECK(!(i == 0   ? pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE)
                : i == 1 ? pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK)
                : i == 2 ? pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT)
                         : pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST)));
        CHECK(!pthread_mutex_init(&shared->mutexes[i], &attributes));
    }
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    CHECK(!pthread_rwlock_init(&shared->rwlock, &attributes));
}

int main(void) {
    make_locks();
    pid_t child = fork();
    run_threads(THREADS, run);
    if (!child)
        return 0;
    CHECK(!wait_status(child));
    for (int i = 0; i <= MUTEXES; i++)
        CHECK(shared->counters[i] == shared->rounds);

    /* A bad deadline is refused even when the lock is free. */
    struct timespec bad = {0, -1}, fine = {0, 0};
    CHECK(pthread_rwlock_timedrdlock(&shared->rwlock, &bad) == EINVAL);
    CHECK(pthread_mutex_clocklock(shared->mutexes, CLOCK_THREAD_CPUTIME_ID, &fine) == EINVAL);
    return ok();
}
