/* Our signal handlers, behind which the host keeps the dispositions that it set. Signal-safe. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Installs the handler for SIGPROF or SIGVTALRM. Signals that the sampler did not send
 * get the host's treatment. False if a sandbox forbids it. */
bool wp_claim_sample_signal(int number);

/* For when the hooks have gone. Discards the samples that are pending, and gives the host its own
 * dispositions and their masks back. Ours stays in place of the default, by which a last sample
 * would kill. */
void wp_release_sample_signals(void);

/* Calls `requested`, from a handler, for each such signal that the host leaves at SIG_DFL. 0 gives
 * the signal back. */
void wp_claim_dump_signal(int number, void (*requested)(void));

/* Says in the store whether the host has a use of its own for the dump signal: it has a handler, or
 * has waited for a set that holds it. */
void wp_dispositions_publish(void);
void wp_dispositions_note_wait(const sigset_t *set);

/* Whether the host has a handler of its own behind ours. */
bool wp_host_handles(int number);

/* Whether the host's sigaction calls for this signal may stop with us. */
bool wp_signal_is_guarded(int number);

/* sigaction, as the host sees it. */
int wp_host_sigaction(int number, const struct sigaction *action, struct sigaction *old);

/* Takes a handler that was set past our hooks for the host's, and puts ours in front of it. */
void wp_dispositions_reclaim(int number);

/* Really ignores the sample signals that the host ignores, for an exec to inherit; then undoes it.
 */
void wp_dispositions_expose(void);
void wp_dispositions_conceal(void);

/* From now on, no sample interrupts a handler that runs on a signal stack. */
void wp_dispositions_spare_signal_stacks(void);

void wp_dispositions_forked(void);
