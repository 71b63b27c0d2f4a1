/* Tells the wakers that were passing a lock on from those that had work for an idle thread. The
 * first are holders, and their time belongs to the mutex types. Ordinary code, under the
 * collector's lock.
 */
#pragma once

#include "reader/collect/store_reader.h"

enum wp_wake_role { WP_WAKE_AS_IT_IS, WP_WAKE_HOLDER, WP_WAKE_SIGN };

struct wp_wake_verdict {
    uint8_t role;
    uint8_t family; /* not 0 if its library puts each thread to sleep on an address of its own */
    bool is_second_word;
};

/* One for each of the totals's samples, to free. NULL if there is nothing to say, or no memory. */
struct wp_wake_verdict *wp_wakes_judge(const struct wp_profile *all);

/* The string for a lock that is not just the address that has this name; else 0. */
uint32_t wp_wakes_lock_name(struct wp_profile *to, struct wp_wake_verdict verdict,
                            const char *name);

/* The sample for a counter that has `relayed`, whose own stack is that of `sample`. */
uint32_t wp_wakes_relayed_sample(struct wp_store_reader *reader, const struct wp_counter_key *key,
                                 uint32_t sample);
