/* The CPU recorder: each thread's own CPU time sends it signals, and each is a sample. Where perf's
 * clock can be had, that samples user code and a timer samples the kernel. Elsewhere a timer does
 * both. */
#pragma once

#include <stdbool.h>

#include "options/options.h"

/* Starts the timers, or changes what they are for. A sample counts for cpu and for wall, if they
 * are among `types`, and says where a running thread is. Signal-safe. */
void wp_cpu_start(uint32_t hz, enum wp_clock clock, uint32_t types);

/* Starts timers on threads that were found since. Signal-safe. */
void wp_cpu_arm_all(void);

void wp_cpu_stop(void);

/* In a child, before wp_cpu_start: no timer came across. */
void wp_cpu_forked(void);
