/* Keeps a thread sampled whatever signals it blocks, unseen. Signal-safe.
 *
 * A thread is sampled by SIGPROF. If it blocks that, it really does, and its timer moves to
 * SIGVTALRM. If it blocks both, one stays open and `hides_signal` is set: the host is told that the
 * open one is blocked for as long as the other is. Tying it to a real bit keeps it right when
 * sigreturn, siglongjmp or setcontext restore a mask without us. Should a signal of the host's come
 * through the open one, the two change places and the signal is queued again, so that pending,
 * sigwait and signalfd are always the kernel's own.
 *
 * Under `wickprof attach` nothing is hidden, and a thread that blocks both has no samples. */
#pragma once

#include "host/thread.h"

#define WP_SAMPLE_SIGNALS (WP_SIGNAL_BIT(SIGPROF) | WP_SIGNAL_BIT(SIGVTALRM))

/* pthread_sigmask, as the host sees it. */
int wp_host_sigmask(int how, const sigset_t *set, sigset_t *old);

/* The sample signal that this real mask leaves open, or 0. */
int wp_mask_open_signal(wp_sigmask mask);

/* Opens a signal in the mask that the calling thread started with. */
void wp_mask_take_over(struct wp_thread *thread);

/* From our handler: if the host has this signal of its own blocked, leaves it pending and returns
 * true. */
bool wp_mask_defer(int number, siginfo_t *info, ucontext_t *context);

/* Drops the samples that wait behind a mask that we did not see, such as a handler's. */
void wp_mask_discard_samples(void);

/* Really blocks what the host believes blocked, for an exec to inherit. Returns what to unblock
 * afterwards. */
wp_sigmask wp_mask_expose(void);
