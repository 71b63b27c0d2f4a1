/* Clocks, in nanoseconds. Signal-safe; errno is kept. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/syscall.h"

#define WP_SECOND INT64_C(1000000000)
#define WP_MILLISECOND INT64_C(1000000)

WP_INLINE uint64_t wp_nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * WP_SECOND + (uint64_t)time.tv_nsec;
}

WP_INLINE struct timespec wp_timespec(uint64_t nanoseconds) {
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / WP_SECOND),
                             .tv_nsec = (long)(nanoseconds % WP_SECOND)};
}

/* Asks the kernel itself, as a process's or thread's CPU time needs. 0 if it cannot be had. */
WP_INLINE uint64_t wp_cpu_clock(clockid_t clock) {
    long time[2] = {0, 0};
    wp_syscall(SYS_clock_gettime, clock, time);
    return (uint64_t)time[0] * WP_SECOND + (uint64_t)time[1];
}

/* A clock_gettime that is known to be the C library's own, or NULL: the program may mock that. */
extern WP_HIDDEN int (*wp_quick_clock)(clockid_t clock, struct timespec *now);

/* For clocks that always exist, so that the call cannot fail. */
WP_INLINE uint64_t wp_clock(clockid_t clock) {
    if (!wp_quick_clock)
        return wp_cpu_clock(clock);
    struct timespec now = {0};
    wp_quick_clock(clock, &now);
    return wp_nanoseconds(now);
}

WP_INLINE uint64_t wp_now(void) {
    return wp_clock(CLOCK_MONOTONIC);
}

/* The length of a kernel tick, which is how often CPU timers are looked at. */
WP_INLINE uint64_t wp_tick(void) {
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return wp_nanoseconds(tick) ?: 1;
}
