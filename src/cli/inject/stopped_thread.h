/* Stopping another process's thread with ptrace, so that it never notices. Ordinary code, for a
 * process that has no children. */
#pragma once

#include "cli/inject/stub.h"

#if WP_CAN_INJECT

#include "reader/leaks/stop.h"

struct wp_stopped_thread {
    /* For the caller to fill in. */
    pid_t pid, tid;
    const struct wp_stub *stub;

    struct wp_stop stop;
    bool is_our_stop;
    struct wp_registers registers;
    bool is_free; /* it may be sent to the stub */
    int signal;   /* which it was about to get */

    /* Once it has been sent there. */
    struct wp_stub_errand errand;
    uint64_t errand_at;
};

/* Returns 0 or a negative errno. */
int wp_thread_stop(struct wp_stopped_thread *thread);
/* Must follow, so that a call that the stop has ended early goes on. Without `may_resume` a sleep
 * begins again, since a filter may kill the thread for restart_syscall. */
void wp_stopped_thread_mend(struct wp_stopped_thread *thread, bool may_resume);
void wp_stopped_thread_release(struct wp_stopped_thread *thread);

/* Whether it was asleep in a system call. */
bool wp_stopped_thread_sleeps(const struct wp_stopped_thread *thread);

/* Once released, it starts our thread and goes on as before. False if it cannot now. */
bool wp_stopped_thread_send_to_stub(struct wp_stopped_thread *thread);

/* After that, in place of the release. It lets the thread run the stub, and puts one that was
 * asleep back into its call. By itself the thread would make the call anew, and a signal that came
 * just before that would not end it. */
void wp_stopped_thread_bring_back(struct wp_stopped_thread *thread);

#endif
