/* Wall and threads samples gathered by what the thread was doing, and where. Ordinary code. */
#pragma once

#include "reader/analysis/label_groups.h"

enum { WP_STATE_FRAMES = 4 };

struct wp_state {
    uint32_t member, first;          /* for wp_states_find itself */
    const char *doing;               /* the kind of wait, else running or sleeping, else "" */
    const char *lock;                /* of a wait for a lock, else "" */
    uint32_t sites[WP_STATE_FRAMES]; /* the leaf first, without wrappers; 0 past the root */
    const char *thread;              /* their name, if all have the same */
    int64_t value, longest_wait;
    const char *call; /* the function of the C library that the leaf called, or "" */
    uint32_t threads;
    bool is_idle; /* it waits for work, or is a pool's whose threads do nothing else */
    bool stuck;   /* a thread has been waiting for this lock for a second or more */
};

struct wp_states {
    WP_VEC(struct wp_state) list; /* stuck ones first and idle ones last; else the largest */
    int64_t running, stuck;
    uint32_t *rows; /* by position in the part: the sample's position in `list` */
};

void wp_states_find(struct wp_states *states, struct wp_stacks *stacks,
                    const struct wp_measure *measure, const struct wp_part *part);
/* The same for every sample of a type that is no gauge. */
void wp_states_find_all(struct wp_states *states, struct wp_stacks *stacks,
                        const struct wp_measure *measure);
void wp_states_free(struct wp_states *states);

/* Whether it is a sleep that no hook has timed. */
bool wp_state_is_plain_sleep(const struct wp_state *state);
