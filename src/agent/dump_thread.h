/* The thread that sleeps until a dump is due. Ordinary code, under the control lock, except as
 * noted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct wp_dump_thread_duties {
    bool needed;
    uint64_t interval;         /* between dumps; 0 for none */
    bool searches_for_threads; /* because new ones do not come through our hook */
    bool copies_samples;
};

/* Starts or stops the thread, or changes its duties. Returns 0 or a negative errno. */
int wp_dump_thread_assign(struct wp_dump_thread_duties duties);

/* Signal-safe. */
void wp_dump_thread_request_dump(void);
void wp_dump_thread_forked(void);

/* At exit: has the worker write the last dump and end the endpoints and pushes, and waits for a
 * limited time. False if there is no worker. Signal-safe: the caller may be a handler that
 * interrupted malloc, and so must not do these things itself. */
bool wp_dump_thread_finish(bool only_pushes);
/* The same on the calling thread, without the control lock. */
void wp_dump_thread_finish_here(void);
