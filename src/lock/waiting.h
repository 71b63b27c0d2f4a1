/* A wait, blamed on the waiter. Hook-safe; errno is kept. If the thread is cancelled or jumps out,
 * its next wait or its end tidies up. */
#pragma once

#include <wickprof.h>

#include "base/clock.h"
#include "host/thread.h"
#include "lock/lock.h"

/* Those that need to know who woke a waiter, and those that need to know when a wait began. */
#define WP_CHANNEL_TYPES (WICK_MUTEX_DURATION | WICK_WAKE)
#define WP_TIMED_TYPES                                                                             \
    (WP_CHANNEL_TYPES | WICK_BLOCK_DURATION | WICK_OPEN_WAITS | WP_OBSERVED_TYPES)

WP_INLINE uint32_t wp_lock_types(void) {
    return atomic_load_explicit(&wp_lock_settings.types, memory_order_relaxed);
}

struct wp_wait_for {
    enum wp_wait_kind kind;
    const void *object;
    const void *mutex; /* of a condition */
    bool has_limit;
};

/* Tells observers what the thread waits for, and since when. */
void wp_wait_publish(struct wp_thread *thread, const struct wp_wait_for *wait, uint64_t now);
/* Undoes that, unless a signal handler has waited since. */
void wp_wait_withdraw(struct wp_thread *thread, uint64_t since);

/* It is inlined, so that the registers are those of a frame that stays for the whole wait. */
WP_INLINE void wp_wait_note_registers(struct wp_thread *thread) {
    if (WP_UNLIKELY(wp_lock_types() & WP_OBSERVED_TYPES))
        wp_regs_here(&thread->wait.regs);
}

uint64_t wp_wait_open(struct wp_thread *thread, const struct wp_wait_for *wait);

/* Returns the time, or 0 when none is wanted. */
WP_INLINE uint64_t wp_wait_begin(const struct wp_wait_for *wait) {
    if (!(wp_lock_types() & WP_TIMED_TYPES) || wp_tls.inside)
        return 0;
    struct wp_thread *thread = wp_thread_self();
    if (!thread)
        return wp_now();
    wp_wait_note_registers(thread);
    return wp_wait_open(thread, wait);
}

enum wp_wait_ending {
    WP_WAIT_NOT_MADE, /* the call turned out not to block */
    WP_WAIT_WOKEN,
    WP_WAIT_GIVEN_UP,
};

void wp_wait_end(enum wp_wait_kind kind, const void *object, uint64_t start,
                 enum wp_wait_ending ending);
