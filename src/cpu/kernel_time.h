/* Samples a thread's time in the kernel, which perf's clock leaves out. Signal-safe.
 *
 * About once a period we probe one tick: a timer wakes us at the tick before it and at the tick
 * itself, and the thread's system time says whether that fell in the kernel. The signal comes as
 * the system call or fault returns, so its stack is the one that caused the time. How much time
 * there is to share out follows from the thread's clock, so that does not depend on the ticks. */
#pragma once

#include "host/thread.h"

struct wp_cpu_rates {
    uint64_t period, tick;
};

/* Returns the probing timer, or WP_TIMER_NONE. */
uint32_t wp_kernel_time_start(struct wp_thread *thread, int32_t tid, int signal,
                              struct wp_cpu_rates rates);

/* At that timer's signal: the time that a sample here stands for, or 0 for no sample. */
uint64_t wp_kernel_time_probe(struct wp_thread *thread, struct wp_cpu_rates rates);
