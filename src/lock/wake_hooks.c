/* The calls that end other threads' waits, and one-time initialisation, which does both. */
#include "hook/hook.h"
#include "lock/c11.h"
#include "lock/relocking.h"
#include "lock/waiting.h"
#include "lock/wakers.h"

enum { WAKING = WP_HOOKS_RELEASE | WP_HOOKS_WAIT };

static void signal_condition(const void *condition, bool wakes_all) {
    struct wp_channel *channel = wp_wakers_wake(WP_WAIT_COND, condition);
    if (channel)
        wp_relocking_signal(channel, wakes_all);
}

WP_HOOK_VERSION("GLIBC_2.3.2", WAKING, int, pthread_cond_signal, (void *cond), (cond)) {
    signal_condition(cond, false);
    return WP_REAL(pthread_cond_signal)(cond);
}

WP_HOOK_VERSION("GLIBC_2.3.2", WAKING, int, pthread_cond_broadcast, (void *cond), (cond)) {
    signal_condition(cond, true);
    return WP_REAL(pthread_cond_broadcast)(cond);
}

WP_HOOK(WAKING, int, cnd_signal, (void *cond), (cond)) {
    return WP_AS_POSIX(cnd_signal, pthread_cond_signal, (cond));
}

WP_HOOK(WAKING, int, cnd_broadcast, (void *cond), (cond)) {
    return WP_AS_POSIX(cnd_broadcast, pthread_cond_broadcast, (cond));
}

WP_HOOK(WAKING, int, sem_post, (sem_t * semaphore), (semaphore)) {
    if (wp_wakers_shared_balance(semaphore))
        wp_wakers_wake_shared(semaphore);
    else
        wp_wakers_wake(WP_WAIT_SEMAPHORE, semaphore);
    return WP_REAL(sem_post)(semaphore);
}

WP_HOOK(WAKING, int, sem_destroy, (sem_t * semaphore), (semaphore)) {
    wp_wakers_forget(semaphore);
    return WP_REAL(sem_destroy)(semaphore);
}

/* In glibc and in musl, the lowest bit is set while the function runs, and 2 means done. */
enum { ONCE_IS_RUNNING = 1, ONCE_IS_DONE = 2 };

static WP_NOINLINE int run_once(int (*real)(int *once, void (*function)(void)), int *once,
                                void (*function)(void)) {
    if (!(__atomic_load_n(once, __ATOMIC_RELAXED) & ONCE_IS_RUNNING)) {
        wp_wakers_start_afresh(once);
        int result = real(once, function);
        wp_wakers_wake(WP_WAIT_ONCE, once);
        return result;
    }
    uint64_t start = wp_wait_begin(&(struct wp_wait_for){.kind = WP_WAIT_ONCE, .object = once});
    int result = real(once, function);
    wp_wait_end(WP_WAIT_ONCE, once, start, WP_WAIT_WOKEN);
    return result;
}

WP_HOOK(WAKING, int, pthread_once, (int *once, void (*function)(void)), (once, function)) {
    if (WP_LIKELY(__atomic_load_n(once, __ATOMIC_RELAXED) == ONCE_IS_DONE))
        return WP_REAL(pthread_once)(once, function);
    return run_once(WP_REAL(pthread_once), once, function);
}
