/* Stops every thread of another process with ptrace. Ordinary code, all on one thread, which must
 * end afterwards: that lets go of threads that never stopped. If we die, the kernel lets all of
 * them go.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "reader/leaks/stop.h"
#include "store/layout.h"

struct wp_paused_thread {
    pid_t tid;
    struct wp_stop stop;
    bool is_stopped, is_in_call;
    int shield;      /* see calls.h */
    uint64_t stack;  /* its stack pointer */
    uint64_t record; /* its thread pointer, or 0 if that is unknown */
};

struct wp_pause {
    pid_t pid;
    uint64_t finisher; /* see store/unfinished_call.h */
    uint64_t began;    /* or 0 */
    WP_VEC(struct wp_paused_thread) threads;
};

/* End it either way. */
int wp_pause_begin(struct wp_pause *pause, struct wp_error *error);
/* False if the process was killed meanwhile. */
bool wp_pause_end(struct wp_pause *pause);

enum { WP_MOST_REGISTER_BYTES = 16 << 10 };

/* The general and the vector registers. Returns their size. */
size_t wp_pause_registers(const struct wp_paused_thread *thread,
                          char bytes[static WP_MOST_REGISTER_BYTES]);

/* For another thread of ours to call now and then. An exec waits until the threads that it has
 * ended are reaped, while wp_pause_begin may be waiting for the exec. */
void wp_pause_reap(pid_t pid);
