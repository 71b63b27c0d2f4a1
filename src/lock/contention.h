/* Waiting for a mutex or rwlock, blamed on both the waiter and the holder. Hook-safe; errno is
 * kept. */
#pragma once

#include <time.h>

#include "lock/waiting.h"

/* An acquisition that found the lock taken. */
struct wp_acquisition {
    void *lock;
    enum wp_wait_kind kind;
    bool holder_may_be_unseen; /* it may be in another process, or die */
    /* The host's call, with its clock and time limit if it has one. */
    int (*call)(const struct wp_acquisition *acquisition);
    clockid_t clock;
    const struct timespec *limit;
    /* The same call with a time limit of ours, or NULL where there is none to be had. */
    int (*call_until)(void *lock, clockid_t clock, const struct timespec *limit);
};

/* Makes the call, and returns its result. */
int wp_acquire_contended(const struct wp_acquisition *acquisition);

/* Calls `unlock`, and blames the caller if others were waiting. With NULL, the caller is about to
 * release the lock in some other way. */
int wp_release_contended(void *lock, enum wp_wait_kind kind, int (*unlock)(void *lock));

/* The same for one of several readers. It is blamed for its share of the time that it held the
 * lock, and the last to leave for the rest. */
int wp_release_among_readers(void *lock, uint32_t readers, int (*unlock)(void *lock));

/* The caller has just taken a read lock. If others wait for that lock already, it owes them only
 * the time from now. */
void wp_note_late_reading(const void *lock);

/* Not 0 while an rwlock may have waiters or debt. They have no lock word to say so. */
extern WP_HIDDEN _Atomic uint32_t wp_unmarked_waits;

/* Whether trying the lock first would hide an error that the real call gives. */
WP_INLINE bool wp_limit_is_valid(clockid_t clock, const struct timespec *limit) {
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && limit &&
           (unsigned long)limit->tv_nsec < WP_SECOND;
}

/* On a 32-bit machine, a program with 64-bit time calls functions of other names, with this. */
#if defined(__GLIBC__) && __WORDSIZE == 32
#define WP_HAS_TIME64_CALLS 1

struct wp_timespec64 {
    int64_t seconds;
    int32_t nanoseconds, padding;
};

WP_INLINE bool wp_limit64_is_valid(clockid_t clock, const void *limit) {
    const struct wp_timespec64 *wide = limit;
    return wide && wp_limit_is_valid(clock, &(struct timespec){.tv_nsec = wide->nanoseconds});
}
#endif
