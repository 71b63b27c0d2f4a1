/* Where a sleeping thread is, and what it waits for. Ordinary code, under the collector's lock; the
 * store is unfolded. */
#pragma once

#include "reader/collect/store_reader.h"

/* What one round of looks at a process finds out only once. Zeroed, it knows nothing. */
struct wp_sighting_aids {
    struct wp_id_map slots; /* by tid */
    size_t indexing_work;
    bool has_listed;
    struct wp_foreign_stack *stack;
};

void wp_sighting_aids_free(struct wp_sighting_aids *aids);

/* `call` is NULL if the process may not be traced. False, with `sample` left alone, if the thread
 * has stirred meanwhile. */
bool wp_sleeper_describe(struct wp_store_reader *reader, struct wp_sighting_aids *aids,
                         const struct wp_seen_thread *thread, const struct wp_sleep_call *call,
                         struct wp_seen_wait *wait, uint32_t *sample);

bool wp_sleeper_awaits_us_at_exit(struct wp_store_reader *reader, struct wp_sighting_aids *aids,
                                  const struct wp_sleep_call *call);

/* NULL if there is no such slot. */
const struct wp_wait_note *wp_sleeper_note(const struct wp_store_reader *reader, wp_ref slot);

wp_module_dropper wp_sleeper_unpin;
