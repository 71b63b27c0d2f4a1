/* The waits that had not ended, and the deadlocks among them. Ordinary code. */
#pragma once

#include "reader/analysis/stacks.h"

struct wp_waiter {
    uint32_t sample, site;                        /* the second is the user's own frame */
    const char *pid, *tid, *thread, *lock, *kind; /* each may be "" */
    const char *holder, *holder_tid, *deadlock;
    int64_t waited;
    bool is_for_lock;
};

enum wp_deadlock_kind { WP_DEADLOCK_CYCLE, WP_DEADLOCK_RELOCK, WP_DEADLOCK_HOLDER_EXITED };

struct wp_deadlock {
    enum wp_deadlock_kind kind;
    const struct wp_waiter *waiters; /* in a cycle, each waits for the next */
    size_t count;
};

struct wp_deadlocks {
    WP_VEC(struct wp_deadlock) list;
    /* Those in deadlocks, then the others that wait for locks, then the rest. The longest first. */
    WP_VEC(struct wp_waiter) waiters;
    size_t deadlocked;
    size_t stuck; /* how many of the next have waited long for a lock */
};

void wp_deadlocks_find(struct wp_deadlocks *found, struct wp_stacks *stacks);
void wp_deadlocks_free(struct wp_deadlocks *found);

/* The sample that has the latest wall time of a waiter's holder, or -1. */
int64_t wp_holder_sample(const struct wp_profile *profile, const struct wp_waiter *waiter);
