/* Takes one sample: unwinds, labels, and finds its counter. Signal-safe; errno is kept. */
#pragma once

#include "host/process.h"
#include "host/thread.h"

/* What a sample is of, besides its stack and its thread. */
struct wp_subject {
    enum wp_group group;
    enum wp_wait_kind wait;
    uintptr_t lock;
    enum wp_marker_frame instead; /* not 0: this one frame stands in for the stack and the thread */
    uintptr_t caller;             /* not 0: all that is known of the stack */
    enum wp_run_state state;
    wp_handle relayed; /* as in wp_counter_key */
};

/* The counter for the host code that called the running hook. 0 when nothing is to be recorded:
 * there is no store, the caller is our own code, or it interrupted another sample. */
wp_handle wp_sample_caller(const struct wp_subject *subject);

/* The steps of a sample, in a loop as store/writer.h shows. */
void wp_sample_begin(struct wp_sampling *sampling, struct wp_store *store);

/* Unwinds from walk.start and walk.memory, and returns the stack's entry. */
wp_ref wp_sample_stack(struct wp_sampling *sampling);
wp_ref wp_sample_marker(struct wp_sampling *sampling, enum wp_marker_frame marker);

/* Fills in the labels of `key`, which has its stack, and finds its counter; 0 to try again. With
 * no `name`, the thread's labels are left out. */
wp_handle wp_sample_finish(struct wp_sampling *sampling, const struct wp_thread *thread,
                           struct wp_counter_key key, uintptr_t lock, const char name[16]);

/* Adds to a counter what came over the last `length` nanoseconds. The event is remembered too, if
 * timestamps are kept or the thread is in a span. */
void wp_sample_add_over(struct wp_store *store, const struct wp_thread *thread, wp_handle counter,
                        uint64_t count, uint64_t amount, uint64_t length);

WP_INLINE void wp_sample_add(struct wp_store *store, const struct wp_thread *thread,
                             wp_handle counter, uint64_t count, uint64_t amount) {
    wp_sample_add_over(store, thread, counter, count, amount, 0);
}
