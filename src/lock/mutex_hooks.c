#include "hook/hook.h"
#include "lock/c11.h"
#include "lock/mutex_state.h"

enum { ACQUIRING = WP_HOOKS_RELEASE | WP_HOOKS_WAIT };

static int lock_contended(pthread_mutex_t *mutex);
static int lock_with_care(pthread_mutex_t *mutex);
static int try_first(pthread_mutex_t *mutex);
static int unlock_contended(pthread_mutex_t *mutex);

/* Taking a free lock is the whole of the work that the real call would do, so trying first costs
 * nothing. With one thread the real call is quicker still: it needs no atomic instruction. */
WP_HOOK(ACQUIRING, int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex)) {
    if (WP_UNLIKELY(!wp_mutex_is_plain(mutex)))
        return try_first(mutex);
    if (wp_threads_alone() && WP_LIKELY(!wp_mutex_word(mutex)))
        return WP_REAL(pthread_mutex_lock)(mutex);
    return WP_LIKELY(wp_mutex_take_plain(mutex)) ? 0 : lock_contended(mutex);
}

static WP_NOINLINE int try_first(pthread_mutex_t *mutex) {
    if (WP_UNLIKELY(!wp_mutex_is_ordinary(mutex) || wp_lock_settings.mutexes_are_shared))
        return lock_with_care(mutex);
    if (wp_threads_alone() && WP_LIKELY(!wp_mutex_word(mutex)))
        return WP_REAL(pthread_mutex_lock)(mutex);
    return WP_LIKELY(!pthread_mutex_trylock(mutex)) ? 0 : lock_contended(mutex);
}

WP_HOOK(WP_HOOKS_RELEASE, int, pthread_mutex_unlock, (pthread_mutex_t * mutex), (mutex)) {
    if (WP_UNLIKELY(wp_mutex_may_have_waiters(mutex)))
        return unlock_contended(mutex);
    return WP_REAL(pthread_mutex_unlock)(mutex);
}

static WP_NOINLINE int unlock_contended(pthread_mutex_t *mutex) {
    if (wp_mutex_stays_held(mutex))
        return WP_REAL(pthread_mutex_unlock)(mutex);
    return wp_release_contended(mutex, WP_WAIT_MUTEX,
                                (int (*)(void *))WP_REAL(pthread_mutex_unlock));
}

static int acquire(struct wp_acquisition *acquisition) {
    pthread_mutex_t *mutex = acquisition->lock;
    acquisition->kind = WP_WAIT_MUTEX;
    acquisition->holder_may_be_unseen = !wp_mutex_is_ordinary(mutex);
    if (wp_mutex_must_peek(mutex))
        return wp_mutex_looks_taken(mutex) ? wp_acquire_contended(acquisition)
                                           : acquisition->call(acquisition);
    int result = pthread_mutex_trylock(mutex);
    return result == EBUSY ? wp_acquire_contended(acquisition) : result;
}

static int call_lock(const struct wp_acquisition *acquisition) {
    return WP_REAL(pthread_mutex_lock)(acquisition->lock);
}

static WP_NOINLINE int lock_with_care(pthread_mutex_t *mutex) {
    return acquire(&(struct wp_acquisition){.lock = mutex, .call = call_lock});
}

static int call_timedlock(const struct wp_acquisition *acquisition);

WP_HOOK(ACQUIRING, int, pthread_mutex_timedlock,
        (pthread_mutex_t * mutex, const struct timespec *limit), (mutex, limit)) {
    if (!wp_limit_is_valid(CLOCK_REALTIME, limit))
        return WP_REAL(pthread_mutex_timedlock)(mutex, limit);
    return acquire(&(struct wp_acquisition){.lock = mutex, .call = call_timedlock, .limit = limit});
}

static int call_timedlock(const struct wp_acquisition *acquisition) {
    return WP_REAL(pthread_mutex_timedlock)(acquisition->lock, acquisition->limit);
}

static int call_clocklock(const struct wp_acquisition *acquisition);

WP_HOOK_IF_PRESENT(wp_absent_returning_code, ACQUIRING, int, pthread_mutex_clocklock,
                   (void *mutex, clockid_t clock, const struct timespec *limit),
                   (mutex, clock, limit)) {
    if (!wp_limit_is_valid(clock, limit))
        return WP_REAL(pthread_mutex_clocklock)(mutex, clock, limit);
    return acquire(&(struct wp_acquisition){
        .lock = mutex, .call = call_clocklock, .clock = clock, .limit = limit});
}

static int call_clocklock(const struct wp_acquisition *acquisition) {
    return WP_REAL(pthread_mutex_clocklock)(acquisition->lock, acquisition->clock,
                                            acquisition->limit);
}

static WP_NOINLINE int lock_contended(pthread_mutex_t *mutex) {
    return wp_acquire_contended(
        &(struct wp_acquisition){.lock = mutex,
                                 .kind = WP_WAIT_MUTEX,
                                 .call = call_lock,
                                 .call_until = WP_REAL_OR_NULL(pthread_mutex_clocklock)});
}

WP_HOOK(ACQUIRING, int, mtx_lock, (pthread_mutex_t * mutex), (mutex)) {
    return WP_AS_POSIX(mtx_lock, pthread_mutex_lock, (mutex));
}

WP_HOOK(ACQUIRING, int, mtx_timedlock, (pthread_mutex_t * mutex, const struct timespec *limit),
        (mutex, limit)) {
    return WP_AS_POSIX(mtx_timedlock, pthread_mutex_timedlock, (mutex, limit));
}

WP_HOOK(WP_HOOKS_RELEASE, int, mtx_unlock, (pthread_mutex_t * mutex), (mutex)) {
    return WP_AS_POSIX(mtx_unlock, pthread_mutex_unlock, (mutex));
}

#ifdef WP_HAS_TIME64_CALLS
static int call_timedlock64(const struct wp_acquisition *acquisition);
static int call_clocklock64(const struct wp_acquisition *acquisition);

WP_HOOK_IF_PRESENT(wp_absent_returning_code, ACQUIRING, int, __pthread_mutex_timedlock64,
                   (void *mutex, const void *limit), (mutex, limit)) {
    if (!wp_limit64_is_valid(CLOCK_REALTIME, limit))
        return WP_REAL(__pthread_mutex_timedlock64)(mutex, limit);
    return acquire(
        &(struct wp_acquisition){.lock = mutex, .call = call_timedlock64, .limit = limit});
}

WP_HOOK_IF_PRESENT(wp_absent_returning_code, ACQUIRING, int, __pthread_mutex_clocklock64,
                   (void *mutex, clockid_t clock, const void *limit), (mutex, clock, limit)) {
    if (!wp_limit64_is_valid(clock, limit))
        return WP_REAL(__pthread_mutex_clocklock64)(mutex, clock, limit);
    return acquire(&(struct wp_acquisition){
        .lock = mutex, .call = call_clocklock64, .clock = clock, .limit = limit});
}

WP_HOOK_IF_PRESENT(wp_absent_returning_code, ACQUIRING, int, __mtx_timedlock64,
                   (void *mutex, const void *limit), (mutex, limit)) {
    return WP_AS_POSIX(__mtx_timedlock64, __pthread_mutex_timedlock64, (mutex, limit));
}

static int call_timedlock64(const struct wp_acquisition *acquisition) {
    return WP_REAL(__pthread_mutex_timedlock64)(acquisition->lock, acquisition->limit);
}

static int call_clocklock64(const struct wp_acquisition *acquisition) {
    return WP_REAL(__pthread_mutex_clocklock64)(acquisition->lock, acquisition->clock,
                                                acquisition->limit);
}
#endif
