/* The nearest that musl has to the GNU extensions in the tests' programs. */
#pragma once

#include <semaphore.h>

#define PTHREAD_MUTEX_ADAPTIVE_NP PTHREAD_MUTEX_NORMAL
#define PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP                                                    \
    {                                                                                              \
        .__u.__i = { PTHREAD_MUTEX_ERRORCHECK }                                                    \
    }
#define pvalloc valloc

/* musl-gcc does not see the kernel's headers. */
enum {
    FUTEX_WAIT_BITSET = 9,
    FUTEX_WAIT_PRIVATE = 128,
    FUTEX_WAKE_PRIVATE = 129,
    FUTEX_BITSET_MATCH_ANY = -1,
};

static inline const struct timespec *in_real_time(clockid_t clock, const struct timespec *end) {
    static _Thread_local struct timespec real;
    real = from_now(CLOCK_REALTIME, end->tv_sec * 1000 * MS + end->tv_nsec - read_clock(clock));
    return &real;
}

#define pthread_mutex_clocklock(lock, ...) pthread_mutex_timedlock(lock, in_real_time(__VA_ARGS__))
#define pthread_rwlock_clockrdlock(lock, ...)                                                      \
    pthread_rwlock_timedrdlock(lock, in_real_time(__VA_ARGS__))
#define pthread_rwlock_clockwrlock(lock, ...)                                                      \
    pthread_rwlock_timedwrlock(lock, in_real_time(__VA_ARGS__))
#define pthread_cond_clockwait(cond, lock, ...)                                                    \
    pthread_cond_timedwait(cond, lock, in_real_time(__VA_ARGS__))
#define pthread_clockjoin_np(thread, result, ...)                                                  \
    pthread_timedjoin_np(thread, result, in_real_time(__VA_ARGS__))
#define sem_clockwait(semaphore, ...) sem_timedwait(semaphore, in_real_time(__VA_ARGS__))

static inline void closefrom(int first) {
    for (int fd = first; fd < 4096; fd++)
        close(fd);
}
