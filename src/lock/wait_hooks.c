/* Conditions, semaphores, barriers and joins. */
#include <semaphore.h>

#include "hook/hook.h"
#include "lock/c11.h"
#include "lock/mutex_state.h"

typedef const struct timespec *time_limit;

/* `ending` may look at the call's `result`. The rest are members of wp_wait_for. */
#define TIMED_CALL(call, ending, ...)                                                              \
    const struct wp_wait_for wait = {__VA_ARGS__};                                                 \
    uint64_t start = wp_wait_begin(&wait);                                                         \
    int result = call;                                                                             \
    wp_wait_end(wait.kind, wait.object, start, ending);                                            \
    return result

static enum wp_wait_ending ending_of(int code) {
    return !code                                ? WP_WAIT_WOKEN
           : code == ETIMEDOUT || code == EINTR ? WP_WAIT_GIVEN_UP
                                                : WP_WAIT_NOT_MADE;
}

/* A holder also lets go of its mutex by waiting on a condition. */
#define COND_HOOK(HOOK, detail, name, parameters, arguments)                                       \
    HOOK(detail, WP_HOOKS_RELEASE | WP_HOOKS_WAIT, int, name, parameters, arguments) {             \
        if (wp_mutex_may_have_waiters(mutex))                                                      \
            wp_release_contended(mutex, WP_WAIT_MUTEX, NULL);                                      \
        TIMED_CALL(WP_REAL(name) arguments, ending_of(result), .kind = WP_WAIT_COND,               \
                   .object = cond, .mutex = mutex);                                                \
    }

COND_HOOK(WP_HOOK_VERSION, "GLIBC_2.3.2", pthread_cond_wait, (void *cond, pthread_mutex_t *mutex),
          (cond, mutex))
COND_HOOK(WP_HOOK_VERSION, "GLIBC_2.3.2", pthread_cond_timedwait,
          (void *cond, pthread_mutex_t *mutex, time_limit limit), (cond, mutex, limit))

WP_HOOK(WP_HOOKS_RELEASE | WP_HOOKS_WAIT, int, cnd_wait, (void *cond, pthread_mutex_t *mutex),
        (cond, mutex)) {
    return WP_AS_POSIX(cnd_wait, pthread_cond_wait, (cond, mutex));
}

WP_HOOK(WP_HOOKS_RELEASE | WP_HOOKS_WAIT, int, cnd_timedwait,
        (void *cond, pthread_mutex_t *mutex, time_limit limit), (cond, mutex, limit)) {
    return WP_AS_POSIX(cnd_timedwait, pthread_cond_timedwait, (cond, mutex, limit));
}

/* A look, not a sem_trywait: the real call must still act on a pending cancellation. */
static bool is_available(sem_t *semaphore) {
    int value = 0;
    return !sem_getvalue(semaphore, &value) && value > 0;
}

#define SEMAPHORE_HOOK(HOOK, detail, name, parameters, arguments)                                  \
    HOOK(detail, WP_HOOKS_WAIT, int, name, parameters, arguments) {                                \
        if (is_available(semaphore))                                                               \
            return WP_REAL(name) arguments;                                                        \
        TIMED_CALL(WP_REAL(name) arguments, ending_of(result ? errno : 0),                         \
                   .kind = WP_WAIT_SEMAPHORE, .object = semaphore);                                \
    }

SEMAPHORE_HOOK(WP_HOOK_VERSION, NULL, sem_wait, (sem_t * semaphore), (semaphore))
SEMAPHORE_HOOK(WP_HOOK_VERSION, NULL, sem_timedwait, (sem_t * semaphore, time_limit limit),
               (semaphore, limit))

/* The last thread to arrive does not wait. Only glibc makes that the serial one. */
#ifdef __GLIBC__
#define WAITED_AT_BARRIER(result) !(result)
#else
#define WAITED_AT_BARRIER(result) ((result) <= 0)
#endif
WP_HOOK(WP_HOOKS_WAIT, int, pthread_barrier_wait, (void *barrier), (barrier)) {
    TIMED_CALL(WP_REAL(pthread_barrier_wait)(barrier),
               WAITED_AT_BARRIER(result) ? WP_WAIT_WOKEN : WP_WAIT_NOT_MADE,
               .kind = WP_WAIT_BARRIER, .object = barrier);
}

/* A thread is no lock, and a label for each would use up those that locks need. */
#define JOIN_HOOK(HOOK, detail, name, parameters, arguments)                                       \
    HOOK(detail, WP_HOOKS_WAIT, int, name, parameters, arguments) {                                \
        TIMED_CALL(WP_REAL(name) arguments, ending_of(result), .kind = WP_WAIT_JOIN);              \
    }

JOIN_HOOK(WP_HOOK_VERSION, NULL, pthread_join, (pthread_t thread, void **value), (thread, value))
JOIN_HOOK(WP_HOOK_VERSION, NULL, pthread_timedjoin_np,
          (pthread_t thread, void **value, time_limit limit), (thread, value, limit))
JOIN_HOOK(WP_HOOK_VERSION, NULL, thrd_join, (thrd_t thread, int *value), (thread, value))

COND_HOOK(WP_HOOK_IF_PRESENT, wp_absent_returning_code, pthread_cond_clockwait,
          (void *cond, pthread_mutex_t *mutex, clockid_t clock, time_limit limit),
          (cond, mutex, clock, limit))
SEMAPHORE_HOOK(WP_HOOK_IF_PRESENT, wp_absent_setting_errno, sem_clockwait,
               (sem_t * semaphore, clockid_t clock, time_limit limit), (semaphore, clock, limit))
JOIN_HOOK(WP_HOOK_IF_PRESENT, wp_absent_returning_code, pthread_clockjoin_np,
          (pthread_t thread, void **value, clockid_t clock, time_limit limit),
          (thread, value, clock, limit))

#ifdef WP_HAS_TIME64_CALLS
COND_HOOK(WP_HOOK_IF_PRESENT, wp_absent_returning_code, __pthread_cond_timedwait64,
          (void *cond, pthread_mutex_t *mutex, const void *limit), (cond, mutex, limit))
COND_HOOK(WP_HOOK_IF_PRESENT, wp_absent_returning_code, __pthread_cond_clockwait64,
          (void *cond, pthread_mutex_t *mutex, clockid_t clock, const void *limit),
          (cond, mutex, clock, limit))
SEMAPHORE_HOOK(WP_HOOK_IF_PRESENT, wp_absent_setting_errno, __sem_timedwait64,
               (sem_t * semaphore, const void *limit), (semaphore, limit))
SEMAPHORE_HOOK(WP_HOOK_IF_PRESENT, wp_absent_setting_errno, __sem_clockwait64,
               (sem_t * semaphore, clockid_t clock, const void *limit), (semaphore, clock, limit))
JOIN_HOOK(WP_HOOK_IF_PRESENT, wp_absent_returning_code, __pthread_timedjoin_np64,
          (pthread_t thread, void **value, const void *limit), (thread, value, limit))
JOIN_HOOK(WP_HOOK_IF_PRESENT, wp_absent_returning_code, __pthread_clockjoin_np64,
          (pthread_t thread, void **value, clockid_t clock, const void *limit),
          (thread, value, clock, limit))

WP_HOOK_IF_PRESENT(wp_absent_returning_code, WP_HOOKS_RELEASE | WP_HOOKS_WAIT, int,
                   __cnd_timedwait64, (void *cond, pthread_mutex_t *mutex, const void *limit),
                   (cond, mutex, limit)) {
    return WP_AS_POSIX(__cnd_timedwait64, __pthread_cond_timedwait64, (cond, mutex, limit));
}
#endif
