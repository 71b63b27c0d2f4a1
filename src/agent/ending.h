/* The end of the process. It may come from a signal handler that interrupted anything, so this
 * takes no lock and no memory, and leaves the work to the collector or the worker. */
#pragma once

/* For a process that has joined a detached collector. Ordinary code. */
void wp_ending_prepare(void);

/* For _exit. */
void wp_ending_at_once(int status);
