/* The thread that sleeps until a dump is due. Ordinary code, under the control lock, except as
 * noted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct wp_worker_duties {
    bool needed;
    uint64_t interval;         /* between dumps; 0 for none */
    bool searches_for_threads; /* because new ones do not come through our hook */
    bool copies_samples;
};

/* Starts or stops the thread, or changes its duties. Returns 0 or a negative errno. */
int wp_worker_assign(struct wp_worker_duties duties);

/* Signal-safe. */
void wp_worker_request_dump(void);
void wp_worker_forked(void);

/* At exit: has the worker write the last dump and end the endpoints and pushes, and waits for a
 * limited time. False if there is no worker. Signal-safe: the caller may be a handler that
 * interrupted malloc, and so must not do these things itself. */
bool wp_worker_finish(bool only_pushes);
/* The same on the calling thread, without the control lock. */
void wp_worker_finish_here(void);
