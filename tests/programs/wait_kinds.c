/* wait_kinds [MS]: a thread for each wait that is not for a lock. Some are woken; some time out. */
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <threads.h>

#include "support/program.h"

static pthread_cond_t cond = PTHREAD_COND_INITIALIZER, silent_cond = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, silent_mutex = PTHREAD_MUTEX_INITIALIZER;
static cnd_t c11_cond, c11_silent_cond;
static mtx_t c11_mutex;
static sem_t semaphore, silent_semaphore;
static pthread_barrier_t barrier;
static uint32_t word, silent_word;
static int64_t wait_time;
static atomic_size_t started;
static __thread int64_t start;

#define REAL                                                                                       \
    (struct timespec[]) {                                                                          \
        from_now(CLOCK_REALTIME, wait_time)                                                        \
    }
#define STEADY                                                                                     \
    (struct timespec[]) {                                                                          \
        from_now(CLOCK_MONOTONIC, wait_time)                                                       \
    }
#define LATE(clock)                                                                                \
    (struct timespec[]) {                                                                          \
        from_now(clock, 60000 * MS)                                                                \
    }
#define UNDER(lock, wait) (!pthread_mutex_lock(lock) && (wait) && !pthread_mutex_unlock(lock))
#define UNDER_C11(wait) (!mtx_lock(&c11_mutex) && (wait) && !mtx_unlock(&c11_mutex))

static void *sleeper(void *unused) {
    nap(wait_time);
    return unused;
}

static int c11_sleeper(void *unused) {
    return sleeper(unused) != NULL;
}

static thrd_t start_c11_sleeper(void) {
    thrd_t thread;
    CHECK(thrd_create(&thread, c11_sleeper, NULL) == thrd_success);
    start = now();
    return thread;
}

static pthread_t start_sleeper(void) {
    pthread_t thread = start_thread(sleeper, NULL);
    start = now(); /* the new thread may have had our core */
    return thread;
}

#define SLEEPER start_sleeper()

#define WAITS(X)                                                                                   \
    X(in_cond_wait, "cond", UNDER(&mutex, !pthread_cond_wait(&cond, &mutex)))                      \
    X(in_cond_timedwait, "cond",                                                                   \
      UNDER(&silent_mutex,                                                                         \
            pthread_cond_timedwait(&silent_cond, &silent_mutex, REAL) == ETIMEDOUT))               \
    X(in_cond_clockwait, "cond",                                                                   \
      UNDER(&silent_mutex, pthread_cond_clockwait(&silent_cond, &silent_mutex, CLOCK_MONOTONIC,    \
                                                  STEADY) == ETIMEDOUT))                           \
    X(in_cnd_wait, "cond", UNDER_C11(!cnd_wait(&c11_cond, &c11_mutex)))                            \
    X(in_cnd_timedwait, "cond",                                                                    \
      UNDER_C11(cnd_timedwait(&c11_silent_cond, &c11_mutex, REAL) == thrd_timedout))               \
    X(in_sem_wait, "semaphore", !sem_wait(&semaphore))                                             \
    X(in_sem_timedwait, "semaphore", sem_timedwait(&silent_semaphore, REAL) && errno == ETIMEDOUT) \
    X(in_sem_clockwait, "semaphore",                                                               \
      sem_clockwait(&silent_semaphore, CLOCK_MONOTONIC, STEADY) && errno == ETIMEDOUT)             \
    X(in_barrier, "barrier", pthread_barrier_wait(&barrier) <= 0)                                  \
    X(in_join, "join", !pthread_join(SLEEPER, NULL))                                               \
    X(in_timedjoin, "join", !pthread_timedjoin_np(SLEEPER, NULL, LATE(CLOCK_REALTIME)))            \
    X(in_clockjoin, "join",                                                                        \
      !pthread_clockjoin_np(SLEEPER, NULL, CLOCK_MONOTONIC, LATE(CLOCK_MONOTONIC)))                \
    X(in_thrd_join, "join", !thrd_join(start_c11_sleeper(), NULL))                                 \
    X(in_futex, "futex", !syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL))                  \
    X(in_futex_bitset, "futex",                                                                    \
      syscall(SYS_futex, &silent_word, FUTEX_WAIT_BITSET, 0, STEADY, NULL,                         \
              FUTEX_BITSET_MATCH_ANY) &&                                                           \
          errno == ETIMEDOUT)

#define DEFINE(name, kind, wait)                                                                   \
    SITE void *name(void *waited) {                                                                \
        started++;                                                                                 \
        start = now();                                                                             \
        CHECK(wait);                                                                               \
        *(int64_t *)waited = now() - start;                                                        \
        return NULL;                                                                               \
    }
WAITS(DEFINE)

#define LIST(name, kind, wait) {#name, kind, name, 0, 0},
static struct wait {
    const char *name, *kind;
    void *(*run)(void *);
    pthread_t thread;
    int64_t waited;
} waits[] = {WAITS(LIST)};

int main(int argc, char **argv) {
    wait_time = argument(argc, argv, 1, 400) * MS;
    CHECK(!cnd_init(&c11_cond) && !cnd_init(&c11_silent_cond) && !mtx_init(&c11_mutex, mtx_plain));
    CHECK(!sem_init(&semaphore, 0, 0) && !sem_init(&silent_semaphore, 0, 0));
    CHECK(!pthread_barrier_init(&barrier, NULL, 2));
    for (size_t i = 0; i < COUNT(waits); i++) {
        waits[i].thread = start_thread(waits[i].run, &waits[i].waited);
        AWAIT(started > i);
    }
    nap(wait_time);
    pthread_cond_signal(&cond);
    cnd_signal(&c11_cond);
    sem_post(&semaphore);
    pthread_barrier_wait(&barrier);
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    for (struct wait *wait = waits; wait < waits + COUNT(waits); wait++) {
        join_thread(wait->thread);
        /* Its own timing includes the recording of the wait, during which it may lose its core. */
        int64_t least = wait->waited < wait_time ? wait->waited : wait_time;
        truth_between("block_duration", wait->name, least, wait->waited, "wait", wait->kind);
        truth_between("block_count", wait->name, 1, 1, "wait", wait->kind);
    }
}
