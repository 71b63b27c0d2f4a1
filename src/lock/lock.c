#include "lock/lock.h"

#include <errno.h>

#include "hook/dynamic.h"
#include "host/raw_calls.h"
#include "lock/ledger.h"
#include "lock/mutex_state.h"
#include "lock/wakers.h"

struct wp_lock_settings wp_lock_settings;
static bool has_ledger;

static void note_if_shared(struct wp_hook *hook, void *is_shared) {
    if (hook->is_shared && (hook->groups & WP_HOOKS_RELEASE))
        *(bool *)is_shared = true;
}

WP_INLINE bool has_clocked_locks(void) {
    const struct wp_hook *hook = wp_hook_named("pthread_mutex_clocklock");
    return hook->real != hook->absent;
}

static void choose_how_to_acquire(void) {
    bool is_shared = false;
    wp_hooks_each(note_if_shared, &is_shared);
    wp_lock_settings.mutexes_are_shared = is_shared;
    wp_lock_settings.only_looks_at_rwlocks = is_shared;
#ifdef __GLIBC__
    /* Before 2.30, which also brought this function, a try could lose another thread's wake-up. */
    wp_lock_settings.only_looks_at_rwlocks |= !has_clocked_locks();
#endif
    if (!is_shared)
        wp_lock_settings.plain_kind = WP_MUTEX_NO_ELISION;
}

/* This is how Rust's locks, C++20's waits and abseil sleep and wake. */
static long call_futex(wp_syscall_function *real, long number, long word, long op, long value,
                       long limit, long word2, long bits) {
    enum { WAIT = 0, WAKE = 1, LOCK_PI = 6, WAIT_BITSET = 9, WAKE_BITSET = 10, LOCK_PI2 = 13 };
    long command = op & 127;
    if (command == WAKE || command == WAKE_BITSET)
        wp_wakers_wake(WP_WAIT_FUTEX, (void *)word);
    if (command != WAIT && command != WAIT_BITSET && command != LOCK_PI && command != LOCK_PI2)
        return real(number, word, op, value, limit, word2, bits);
    uint64_t start = wp_wait_begin(
        &(struct wp_wait_for){.kind = WP_WAIT_FUTEX, .object = (void *)word, .has_limit = limit});
    long result = real(number, word, op, value, limit, word2, bits);
    wp_wait_end(WP_WAIT_FUTEX, (void *)word, start,
                result >= 0                            ? WP_WAIT_WOKEN
                : errno == ETIMEDOUT || errno == EINTR ? WP_WAIT_GIVEN_UP
                                                       : WP_WAIT_NOT_MADE);
    return result;
}

static uint64_t cost_of_clock(void) {
    uint64_t least = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        uint64_t start = wp_now(), cost = wp_now() - start;
        least = WP_MIN(least, cost);
    }
    return least;
}

bool wp_lock_configure(uint32_t types, uint32_t mutex_rate, uint64_t block_rate) {
    if ((types & WICK_MUTEX) && !has_ledger && !(has_ledger = wp_ledger_reset()))
        return false;
    if ((types & WP_CHANNEL_TYPES) && !(wp_lock_settings.types & WP_CHANNEL_TYPES) &&
        !wp_channels_reset())
        return false;
    if (!wp_lock_settings.types) {
        choose_how_to_acquire();
        wp_lock_settings.since = types ? wp_now() : 0;
    }
    if (types & (WICK_MUTEX_DURATION | WICK_BLOCK_DURATION))
        wp_lock_settings.clock_cost = cost_of_clock();
    wp_lock_settings.mutex_rate = mutex_rate;
    wp_lock_settings.block_rate = block_rate;
    wp_lock_settings.types = types;
    wp_record_futex = types & ~WICK_MUTEX_COUNT ? call_futex : NULL;
    return true;
}

void wp_lock_forked(void) {
    if (has_ledger)
        wp_ledger_reset();
    if (wp_lock_settings.types & WP_CHANNEL_TYPES)
        wp_channels_reset();
}
