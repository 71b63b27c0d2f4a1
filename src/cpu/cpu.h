/* The CPU recorder: a timer on each thread's own CPU clock, and a sample at each signal. */
#pragma once

#include <stdbool.h>

#include "options/options.h"

/* Starts the timers, or changes what they are for. Without `records`, samples only say where a
 * running thread is, for `wall`. Returns the clock in use. Signal-safe. */
enum wp_clock wp_cpu_start(uint32_t hz, enum wp_clock clock, bool records);

/* Starts timers on threads that were found since. Signal-safe. */
void wp_cpu_arm_all(void);

void wp_cpu_stop(void);

/* In a child, before wp_cpu_start: no timer came across. */
void wp_cpu_forked(void);
