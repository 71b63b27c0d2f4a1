/* The two kinds of per-thread timer. Signal-safe. */
#pragma once

#include "host/thread.h"

/* In the low half of wp_thread.timer. */
enum { WP_TIMER_NONE, WP_TIMER_ARMING, WP_TIMER_PERF, WP_TIMER_FIRST_ID };

/* Each returns the new low half, or WP_TIMER_NONE on failure. `tick` is the kernel's. */
uint32_t wp_timer_create(struct wp_thread *thread, int32_t tid, int signal, uint64_t period,
                         uint64_t tick);
uint32_t wp_timer_create_perf(struct wp_thread *thread, int32_t tid, int signal, uint64_t period);

void wp_timer_destroy(struct wp_thread *thread, uint32_t timer);

/* Whether the kernel lets this process use perf's clock. */
bool wp_timer_perf_works(void);

/* The record that a POSIX timer's signal was for, or NULL when the signal is not from ours. */
struct wp_thread *wp_timer_thread(const siginfo_t *info);
