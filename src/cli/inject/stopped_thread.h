/* Stopping another process's thread with ptrace, so that it never notices. Ordinary code, for a
 * process that has no children. */
#pragma once

#include "cli/inject/stub.h"

#if WP_CAN_INJECT

#include <sys/user.h>

struct wp_stopped_thread {
    /* For the caller to fill in. */
    pid_t pid, tid;
    const struct wp_stub *stub;

    struct user_regs_struct registers;
    bool is_free;               /* it may be sent to the stub */
    int signal;                 /* which it was about to get */
    struct wp_stub_frame frame; /* once it has been sent there */
};

/* Returns 0 or a negative errno. A call that the stop has ended early will go on. */
int wp_thread_stop(struct wp_stopped_thread *thread);
void wp_stopped_thread_release(struct wp_stopped_thread *thread);

/* Whether it was asleep in a system call. */
bool wp_stopped_thread_sleeps(const struct wp_stopped_thread *thread);

/* Has it go on with the call that it made, since a filter may kill it for restart_syscall. */
void wp_stopped_thread_repeat_call(struct wp_stopped_thread *thread);

/* Once released, it starts our thread and goes on as before. False if it cannot now. */
bool wp_stopped_thread_send_to_stub(struct wp_stopped_thread *thread);

/* After that, in place of the release. It lets the thread run the stub, and puts one that was
 * asleep back into its call. By itself the thread would make the call anew, and a signal that came
 * just before that would not end it. */
void wp_stopped_thread_bring_back(struct wp_stopped_thread *thread);

#endif
