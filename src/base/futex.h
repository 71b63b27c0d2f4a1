/* Sleeping and waking on a word, out of sight of our own lock hooks. Signal-safe.
 * A forked child resets these by zeroing them. */
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/syscall.h"

enum { WP_FUTEX_WAIT_PRIVATE = 128, WP_FUTEX_WAKE_PRIVATE = 129 };

#define WP_FOREVER UINT64_MAX

/* Sleeps while *word is `expected`, for at most `timeout` nanoseconds. It may return early. */
WP_INLINE void wp_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout) {
    long span[2] = {(long)(timeout / WP_SECOND), (long)(timeout % WP_SECOND)};
    wp_syscall(SYS_futex, word, WP_FUTEX_WAIT_PRIVATE, expected,
               timeout == WP_FOREVER ? NULL : span);
}

/* It may return early too. */
WP_INLINE void wp_pause(uint64_t nanoseconds) {
    _Atomic uint32_t unchanging = 0;
    wp_futex_wait(&unchanging, 0, nanoseconds);
}

WP_INLINE void wp_futex_wake(_Atomic uint32_t *word) {
    wp_syscall(SYS_futex, word, WP_FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* A lock in one word: 0 is free, 1 held, 2 held and wanted. */
WP_INLINE void wp_lock(_Atomic uint32_t *lock) {
    uint32_t unlocked = 0;
    if (!atomic_compare_exchange_strong(lock, &unlocked, 1))
        while (atomic_exchange(lock, 2))
            wp_futex_wait(lock, 2, WP_FOREVER);
}

WP_INLINE void wp_unlock(_Atomic uint32_t *lock) {
    if (atomic_exchange(lock, 0) == 2)
        wp_futex_wake(lock);
}
