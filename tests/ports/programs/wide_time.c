/* Waits once in each timed call, with 64-bit time, for which a 32-bit glibc has other functions. */
#undef _TIME_BITS
#undef _FILE_OFFSET_BITS
#define _TIME_BITS 64
#define _FILE_OFFSET_BITS 64

#include <errno.h>
#include <semaphore.h>

#include "support/program.h"

static pthread_mutex_t taken = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;

static const struct timespec *soon(void) {
    static struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += 20000000;
    limit.tv_sec += limit.tv_nsec / 1000000000;
    limit.tv_nsec %= 1000000000;
    return &limit;
}

SITE void *wait_in_vain(void *unused) {
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    pthread_mutex_lock(&own);
    CHECK(pthread_cond_timedwait(&cond, &own, soon()) == ETIMEDOUT);
    CHECK(sem_timedwait(&semaphore, soon()) && errno == ETIMEDOUT);
    CHECK(pthread_mutex_timedlock(&taken, soon()) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedrdlock(&written, soon()) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedwrlock(&written, soon()) == ETIMEDOUT);
    return unused;
}

int main(void) {
    pthread_mutex_lock(&taken);
    pthread_rwlock_wrlock(&written);
    join_thread(start_thread(wait_in_vain, NULL));
}
