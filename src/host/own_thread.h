/* Threads of wickprof's own. Ordinary code. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Start with a zeroed one. It may be started again, after a join or in a forked child. */
struct wp_own_thread {
    pthread_t handle;
    _Atomic int32_t tid; /* 0 until it runs */
    void *stack;
    void *(*run)(void *);
    void *argument;
};

/* Starts a thread that blocks every signal and is never profiled, nor are those that it starts.
 * Returns 0 or a negative errno. */
int wp_own_thread_start(struct wp_own_thread *thread, void *(*run)(void *), void *argument);
void wp_own_thread_join(struct wp_own_thread *thread);

/* Waits until *done is not 0, and returns whether it is. It gives up once the thread has stood
 * still for `patience` nanoseconds: it may need a lock that the caller holds. Signal-safe. */
bool wp_own_thread_await(const struct wp_own_thread *thread, _Atomic uint32_t *done,
                         uint64_t patience);

/* Gives the calling thread a descriptor table of its own, with only /dev/null in it. The host may
 * then close and reuse any number without touching our files, and we keep none of its pipes open.
 * False where the kernel or a sandbox refuses. */
bool wp_own_thread_isolate_files(void);

/* Calls `work` on such a thread, for its large stack and, with `own_files`, its own descriptors,
 * and returns the result. A process with one thread calls it directly: there is nobody to race
 * with, and a second thread would cost it the C library's quick paths for good. */
int wp_own_thread_run(int (*work)(void *argument), void *argument, bool own_files);
