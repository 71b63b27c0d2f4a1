#include <errno.h>
#include <pthread.h>

#include "hook/hook.h"
#include "lock/contention.h"

enum { ACQUIRING = WP_HOOKS_RELEASE | WP_HOOKS_WAIT };

#define LOCK_UNTIL(mode) WP_REAL_OR_NULL(pthread_rwlock_clock##mode##lock)
#define HOOK_IF_PRESENT(...) WP_HOOK_IF_PRESENT(wp_absent_returning_code, __VA_ARGS__)

enum { WRITE_PHASE = 1, HAS_WRITER = 2, READERS_SHIFT = 3 }; /* in glibc's first word */

static bool has_waiters(void) {
    return atomic_load_explicit(&wp_unmarked_waits, memory_order_relaxed);
}

static uint32_t readers_in(const void *lock) {
    uint32_t word = *(const volatile uint32_t *)lock;
#ifdef __GLIBC__
    return word & WRITE_PHASE ? 0 : word >> READERS_SHIFT;
#else
    return (word & INT32_MAX) % INT32_MAX;
#endif
}

static bool looks_taken(const void *lock, bool for_writing) {
    uint32_t word = *(const volatile uint32_t *)lock;
#ifdef __GLIBC__
    return for_writing ? (word & HAS_WRITER) || word >> READERS_SHIFT
                       : (word & HAS_WRITER) && (word & WRITE_PHASE);
#else
    return for_writing ? word : (word & INT32_MAX) == INT32_MAX;
#endif
}

enum { WRITES_rd = false, WRITES_wr = true };

/* `real_arguments` are the call's arguments, taken from the acquisition `a`. */
#define RWLOCK_HOOK(HOOK, mode, name, parameters, arguments, real_arguments, is_valid, ...)        \
    static int call_##name(const struct wp_acquisition *a);                                        \
    HOOK(ACQUIRING, int, name, parameters, arguments) {                                            \
        bool only_looks = wp_lock_settings.only_looks_at_rwlocks;                                  \
        if (!(is_valid) || (WP_UNLIKELY(only_looks) && !looks_taken(lock, WRITES_##mode)))         \
            return WP_REAL(name) arguments;                                                        \
        int result = only_looks ? EBUSY : pthread_rwlock_try##mode##lock(lock);                    \
        if (!WRITES_##mode && WP_UNLIKELY(has_waiters()))                                          \
            wp_note_late_reading(lock);                                                            \
        if (WP_LIKELY(result != EBUSY))                                                            \
            return result;                                                                         \
        return wp_acquire_contended(&(struct wp_acquisition){                                      \
            .lock = lock, .kind = WP_WAIT_RWLOCK, .call = call_##name, __VA_ARGS__});              \
    }                                                                                              \
    static int call_##name(const struct wp_acquisition *a) {                                       \
        return WP_REAL(name) real_arguments;                                                       \
    }

#define CLOCK_HOOK(mode)                                                                           \
    RWLOCK_HOOK(HOOK_IF_PRESENT, mode, pthread_rwlock_clock##mode##lock,                           \
                (void *lock, clockid_t clock, const struct timespec *limit), (lock, clock, limit), \
                (a->lock, a->clock, a->limit), wp_limit_is_valid(clock, limit), .clock = clock,    \
                .limit = limit)
#define TIMED_HOOK(mode)                                                                           \
    RWLOCK_HOOK(WP_HOOK, mode, pthread_rwlock_timed##mode##lock,                                   \
                (void *lock, const struct timespec *limit), (lock, limit), (a->lock, a->limit),    \
                wp_limit_is_valid(CLOCK_REALTIME, limit), .limit = limit)
#define PLAIN_HOOK(mode)                                                                           \
    RWLOCK_HOOK(WP_HOOK, mode, pthread_rwlock_##mode##lock, (void *lock), (lock), (a->lock), true, \
                .call_until = only_looks ? NULL : LOCK_UNTIL(mode))

CLOCK_HOOK(rd)
CLOCK_HOOK(wr)
TIMED_HOOK(rd)
TIMED_HOOK(wr)
PLAIN_HOOK(rd)
PLAIN_HOOK(wr)

#ifdef WP_HAS_TIME64_CALLS
#define TIME64_HOOKS(mode)                                                                         \
    RWLOCK_HOOK(HOOK_IF_PRESENT, mode, __pthread_rwlock_clock##mode##lock64,                       \
                (void *lock, clockid_t clock, const void *limit), (lock, clock, limit),            \
                (a->lock, a->clock, a->limit), wp_limit64_is_valid(clock, limit), .clock = clock,  \
                .limit = limit)                                                                    \
    RWLOCK_HOOK(HOOK_IF_PRESENT, mode, __pthread_rwlock_timed##mode##lock64,                       \
                (void *lock, const void *limit), (lock, limit), (a->lock, a->limit),               \
                wp_limit64_is_valid(CLOCK_REALTIME, limit), .limit = limit)

TIME64_HOOKS(rd)
TIME64_HOOKS(wr)
#endif

WP_HOOK(WP_HOOKS_RELEASE, int, pthread_rwlock_unlock, (void *lock), (lock)) {
    if (WP_LIKELY(!has_waiters()))
        return WP_REAL(pthread_rwlock_unlock)(lock);
    uint32_t readers = readers_in(lock);
    if (readers > 1)
        return wp_release_among_readers(lock, readers, WP_REAL(pthread_rwlock_unlock));
    return wp_release_contended(lock, WP_WAIT_RWLOCK, WP_REAL(pthread_rwlock_unlock));
}
