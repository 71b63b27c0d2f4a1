/* The side table of what threads sleep on until another wakes them: conditions, semaphores and
 * futexes. It is apart from the ledger, which idle threads must not fill. Hook-safe; nothing waits.
 */
#pragma once

#include <stdbool.h>

#include "store/layout.h"

/* The waiting that no waker has been charged with is (waiters * now - a sum of times). A balance
 * has that sum above the number of waiters, so one addition changes both. */
typedef _Atomic uint64_t wp_balance;

enum { WP_WAITER_BITS = 16, WP_BALANCE_UNIT = 1024 /* nanoseconds */ };

WP_INLINE uint32_t wp_balance_waiters(uint64_t balance) {
    return balance & ((1 << WP_WAITER_BITS) - 1);
}

/* What a waiter adds to a balance, and takes out again. */
WP_INLINE uint64_t wp_balance_entry(uint64_t time) {
    return time / WP_BALANCE_UNIT << WP_WAITER_BITS | 1;
}

/* In nanoseconds. It is less than 0 if a waker was charged with a wait that then timed out. */
WP_INLINE int64_t wp_balance_owed(uint64_t balance, uint64_t now) {
    int64_t units = (int64_t)(wp_balance_waiters(balance) * wp_balance_entry(now) - balance);
    return (units >> WP_WAITER_BITS) * WP_BALANCE_UNIT;
}

/* Takes a waiter out, with its time since `as_of`. */
void wp_balance_leave(wp_balance *balance, uint64_t as_of);
/* Takes what is owed. */
uint64_t wp_balance_settle(wp_balance *balance, uint64_t now);

struct wp_channel {
    _Alignas(64) _Atomic uintptr_t address;
    wp_balance balance;
    _Atomic uint64_t woken_at;
    _Atomic wp_handle waker;  /* the counter of the latest wake, or 0 if that was not recorded */
    _Atomic wp_handle origin; /* the same, or the waker's own waker if it only passed the wake on */
    _Atomic uint32_t waits;   /* that have ended, and that no waker has been charged with */
    /* For relocking.c. */
    _Atomic uint32_t signalled;
    _Atomic uintptr_t mutex;
    _Atomic uint64_t kept_out;
};

/* It changes when the table is emptied, and then no pointer into it holds. */
extern WP_HIDDEN _Atomic uint32_t wp_channels_epoch;

bool wp_channels_reset(void);

/* The address's channel if anybody waits on it, else NULL. */
struct wp_channel *wp_channel_find(const void *address);
/* Also if its waiters have gone, and no waker has been charged with them. */
struct wp_channel *wp_channel_find_owed(const void *address);

/* Enters `count` waiters. NULL when the table has no room. */
struct wp_channel *wp_channel_join(const void *address, uint32_t count, uint64_t now);
