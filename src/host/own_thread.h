/* Threads of wickprof's own. Ordinary code. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that blocks every signal and is never profiled, nor are those that it starts.
 * Returns 0 or a negative errno. */
int wp_own_thread_start(pthread_t *handle, void *(*run)(void *), void *argument);

/* Gives the calling thread a descriptor table of its own, with only /dev/null in it. The host may
 * then close and reuse any number without touching our files, and we keep none of its pipes open.
 * False where the kernel or a sandbox refuses. */
bool wp_own_thread_isolate_files(void);

/* Calls `work` on such a thread, for its large stack and, with `own_files`, its own descriptors,
 * and returns the result. A process with one thread calls it directly: there is nobody to race
 * with, and a second thread would cost it the C library's quick paths for good. */
int wp_own_thread_run(int (*work)(void *argument), void *argument, bool own_files);
