/* perf_event's clock of one thread, which does not depend on the kernel's tick. It signals only in
 * user code, since a signal raised in the kernel would interrupt system calls. Signal-safe. */
#pragma once

#include "host/thread.h"
#include "options/options.h"

/* Before any is opened. With WP_CLOCK_AUTO, only as many are opened as no host will notice. */
void wp_perf_clocks_configure(enum wp_clock choice);

/* Whether opening one is worth a try. */
bool wp_perf_clock_is_available(int signal);

/* Whether the kernel has refused one for good. */
bool wp_perf_clocks_are_refused(void);

/* Whether the user has asked for them, whatever they cost. */
bool wp_perf_clocks_are_forced(void);

/* False for most of the threads of a program that starts very many. */
bool wp_perf_clock_suits_new_thread(void);

bool wp_perf_clock_open(struct wp_thread *thread, int32_t tid, int signal, uint64_t period);
void wp_perf_clock_close(struct wp_thread *thread);

bool wp_perf_clock_sent(const siginfo_t *info);

/* In a child, which inherits none. */
void wp_perf_clocks_forked(void);
