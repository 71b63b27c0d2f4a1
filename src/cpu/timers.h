/* POSIX timers on a thread's CPU time. The kernel looks at them only on its tick, and sends their
 * signal as the thread returns to user code, so no system call is interrupted. Signal-safe. */
#pragma once

#include "host/thread.h"

/* In the low half of wp_thread.timer. */
enum { WP_TIMER_NONE, WP_TIMER_ARMING, WP_TIMER_FIRST_ID };

/* Returns the new low half, or WP_TIMER_NONE on failure. The timer is not yet set. */
uint32_t wp_timer_create(struct wp_thread *thread, clockid_t clock, int32_t tid, int signal);

/* `flags` is 0 or TIMER_ABSTIME, for `first`. */
void wp_timer_set(uint32_t timer, int flags, uint64_t first, uint64_t period);

void wp_timer_destroy(uint32_t timer);

/* The record that a POSIX timer's signal was for, or NULL when the signal is not from ours. */
struct wp_thread *wp_timer_thread(const siginfo_t *info);
