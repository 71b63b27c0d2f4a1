/* A wait, blamed on the waiter. Hook-safe; errno is kept. Nothing needs undoing if the thread is
 * cancelled in the middle of one. */
#pragma once

#include <wickprof.h>

#include "base/clock.h"
#include "host/thread.h"
#include "lock/lock.h"

WP_INLINE uint32_t wp_lock_types(void) {
    return atomic_load_explicit(&wp_lock_settings.types, memory_order_relaxed);
}

/* Tells the observer where the thread waits. It is inlined, so that the registers are those of a
 * frame that stays for the whole wait. */
WP_INLINE void wp_wait_publish(enum wp_wait_kind kind, const void *object) {
    struct wp_thread *thread = wp_tls.thread;
    if (WP_LIKELY(!(wp_lock_types() & WP_OBSERVED_TYPES)) || !thread)
        return;
    struct wp_wait_slot *slot = &thread->wait;
    uint32_t even = (slot->sequence + 1) & ~1u;
    slot->sequence = even;
    slot->kind = kind;
    slot->object = (uintptr_t)object;
    slot->since = wp_now();
    wp_regs_here(&slot->regs);
    atomic_store_explicit(&slot->sequence, even + 1, memory_order_release);
}

WP_INLINE void wp_wait_withdraw(void) {
    struct wp_thread *thread = wp_tls.thread;
    if (thread && (atomic_load_explicit(&thread->wait.sequence, memory_order_relaxed) & 1))
        thread->wait.sequence++;
}

/* Returns the time, or 0 when none is wanted. */
WP_INLINE uint64_t wp_wait_begin(enum wp_wait_kind kind, const void *object) {
    wp_wait_publish(kind, object);
    return wp_lock_types() & WICK_BLOCK_DURATION ? wp_now() : 0;
}

/* `waited` is false when the call turned out not to block. */
void wp_wait_end(enum wp_wait_kind kind, const void *object, uint64_t start, bool waited);
