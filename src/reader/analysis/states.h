/* Wall and threads samples gathered by what the thread was doing, and where. Ordinary code. */
#pragma once

#include "reader/analysis/label_groups.h"

enum { WP_STATE_FRAMES = 4 };

struct wp_state {
    const char *doing;               /* the kind of wait, else running or sleeping, else "" */
    const char *lock;                /* of a wait for a lock, else "" */
    uint32_t sites[WP_STATE_FRAMES]; /* the leaf first, without wrappers; 0 past the root */
    const char *thread;              /* their name, if all have the same */
    int64_t value, longest_wait;
    bool stuck; /* a thread has been waiting for this lock for a second or more */
};

struct wp_states {
    WP_VEC(struct wp_state) list; /* stuck ones first, and then the largest */
    int64_t running, stuck;
};

void wp_states_find(struct wp_states *states, struct wp_stacks *stacks,
                    const struct wp_measure *measure, const struct wp_part *part);
void wp_states_free(struct wp_states *states);
