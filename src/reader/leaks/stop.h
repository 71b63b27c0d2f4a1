/* Stops a thread that we have seized, so that its system call can be seen and mended. On x86-64 one
 * request does that; stop_aarch64.c has more to do. Ordinary code. */
#pragma once

#include <sys/ptrace.h>

#include "reader/leaks/registers.h"

/* The code of a stop at a call's entry or exit. Seize with PTRACE_O_TRACESYSGOOD. */
enum { WP_STOP_AT_CALL = SIGTRAP | 0x80 };

struct wp_stop {
    pid_t pid, tid;
    uint64_t finisher;     /* see store/unfinished_call.h */
    bool avoids_transfers; /* it is of no use while it sleeps in one */
    bool may_not_resume;   /* a filter may kill it for restart_syscall */

    /* From just before it, where the processor needs them. */
    uint64_t blocked, ran;
    struct wp_call_state sleep; /* all 0 if it was not asleep */
};

/* Whether the thread, which is now at `now`, is where it was seen asleep. */
static inline bool wp_stop_ended_sleep(const struct wp_stop *stop,
                                       const struct wp_call_state *now) {
    return stop->sleep.number >= 0 && stop->sleep.stack == now->stack &&
           stop->sleep.pc - now->pc <= sizeof(uint32_t);
}

#if defined WP_FINISHES_CALLS && defined __aarch64__

/* After the seizure. Several threads may be watched before the first request. */
void wp_stop_watch(struct wp_stop *stop);
void wp_stop_request(struct wp_stop *stop);

/* Once it has stopped, for `signal` or for none. Makes its call visible to wp_registers_get if that
 * needs mending or shielding, or with `any_wait` if it only waits. Returns the signal that it is
 * stopped for now, or -1 if it is no longer stopped. */
int wp_stop_expose_call(const struct wp_stop *stop, int signal, bool any_wait);

#else

static inline void wp_stop_watch(struct wp_stop *stop) {
    (void)stop;
}

static inline void wp_stop_request(struct wp_stop *stop) {
    ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL);
}

static inline int wp_stop_expose_call(const struct wp_stop *stop, int signal, bool any_wait) {
    return (void)stop, (void)any_wait, signal;
}

#endif
