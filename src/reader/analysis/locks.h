/* The lock table: holders' and waiters' samples joined by their lock, and contention told apart
 * from idle waits. Ordinary code. */
#pragma once

#include "reader/analysis/measures.h"
#include "reader/analysis/stacks.h"

enum wp_role {
    WP_ROLE_HOLDER,
    WP_ROLE_WAITER,
    WP_ROLE_EITHER, /* under Go's column names, when the stack does not tell */
    WP_ROLE_WAKER,  /* of an idle wait */
    WP_ROLE_COUNT
};

struct wp_cost {
    int64_t nanoseconds, count;
};

/* A sample, or in wp_lock.parties all the samples of one line in one role; `sample` is then the
 * heaviest. */
struct wp_wait {
    uint32_t sample, lock, site;
    enum wp_role role;
    struct wp_cost cost;
    uint32_t object; /* the string of its lock label, or 0 */
};

/* Idle waits, and locks with no label, are told apart by the function that waited. */
struct wp_lock {
    const char *name; /* "" when it has no label, and for idle waits */
    const char *kind; /* the `wait` label, or "" */
    uint32_t function;
    bool contended;
    /* Both sides measure the same waiting, so `cost` is the largest role's and not their sum. */
    struct wp_cost cost, by_role[WP_ROLE_COUNT];
    const struct wp_wait *parties; /* by role, and then the costliest first */
    size_t party_count;
};

struct wp_locks {
    WP_VEC(struct wp_lock) list; /* contended ones first, and then the costliest */
    size_t contended_count;
    WP_VEC(struct wp_wait) waits; /* `lock` is a position in `list` */
    bool recorded, has_time, has_count;

    struct wp_wait *parties;
    struct wp_index index;
};

void wp_locks_find(struct wp_locks *locks, struct wp_stacks *stacks);
void wp_locks_free(struct wp_locks *locks);

/* What costs are ranked by: the time, if it was recorded. */
WP_INLINE double wp_cost_weight(const struct wp_locks *locks, struct wp_cost cost) {
    return (double)(locks->has_time ? cost.nanoseconds : cost.count);
}

WP_INLINE void wp_cost_add(struct wp_cost *sum, struct wp_cost cost) {
    wp_add(&sum->nanoseconds, cost.nanoseconds);
    wp_add(&sum->count, cost.count);
}

/* The traits of the loaded stack's `skip` wrappers and of the frame that called them. */
unsigned wp_wait_traits(struct wp_stacks *stacks, size_t skip);

/* Whether a wait of this kind, under frames with these traits, is known to be for a lock. */
bool wp_waits_for_lock(const char *kind, unsigned traits);
