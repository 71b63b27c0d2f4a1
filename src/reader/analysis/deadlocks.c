#include "reader/analysis/deadlocks.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "pprof/timeline.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/label_groups.h"
#include "reader/analysis/locks.h"

/* A shorter wait is only what a busy lock always has. */
#define NOTABLE_WAIT (100 * WP_MILLISECOND)

static const char *label(const struct wp_profile *profile, size_t sample, const char *key) {
    return wp_label_text(profile, sample, wp_profile_find_string(profile, key));
}

static struct wp_waiter waiter_of(struct wp_stacks *stacks, const struct wp_measure *measure,
                                  uint32_t sample) {
    const struct wp_profile *profile = stacks->profile;
    size_t skip = wp_stacks_skip(stacks, wp_stacks_load(stacks, sample), measure->wrapper);
    struct wp_waiter waiter = {sample,
                               stacks->stack[skip],
                               .pid = label(profile, sample, WP_LABEL_PID),
                               .tid = label(profile, sample, WP_LABEL_TID),
                               .thread = label(profile, sample, WP_LABEL_THREAD),
                               .lock = label(profile, sample, WP_LABEL_LOCK),
                               .kind = label(profile, sample, WP_LABEL_WAIT),
                               .holder = label(profile, sample, WP_LABEL_HOLDER),
                               .holder_tid = label(profile, sample, WP_LABEL_HOLDER_TID),
                               .deadlock = label(profile, sample, WP_LABEL_DEADLOCK),
                               .waited = wp_sample_values(profile, sample)[measure->column]};
    waiter.is_for_lock = wp_waits_for_lock(waiter.kind, wp_wait_traits(stacks, skip));
    return waiter;
}

static int compare_waiters(const void *left, const void *right) {
    const struct wp_waiter *a = left, *b = right;
    return !*a->deadlock - !*b->deadlock        ?: strcmp(a->deadlock, b->deadlock)
           ?: (*a->deadlock ? 0 : b->is_for_lock - a->is_for_lock)
           ?: wp_larger_first((double)a->waited, (double)b->waited) ?: strcmp(a->tid, b->tid);
}

/* Puts the holder of each after it, and returns how many that leads through. */
static size_t follow(struct wp_waiter *first, size_t count) {
    size_t length = 1;
    for (size_t i = 1; i < count && strcmp(first[length - 1].holder_tid, first->tid) != 0; i++) {
        if (strcmp(first[i].deadlock, first->deadlock) != 0)
            break;
        if (strcmp(first[i].tid, first[length - 1].holder_tid) != 0)
            continue;
        struct wp_waiter next = first[i];
        first[i] = first[length];
        first[length] = next;
        i = length++;
    }
    return length;
}

void wp_deadlocks_find(struct wp_deadlocks *found, struct wp_stacks *stacks) {
    const struct wp_profile *profile = stacks->profile;
    int column = wp_profile_find_column(profile, wp_type_info[WP_OPEN_WAITS].name);
    *found = (struct wp_deadlocks){0};
    if (column < 0)
        return;
    struct wp_measure measure = wp_measure_of(profile, (size_t)column);
    for (uint32_t sample = 0; sample < profile->samples.count; sample++)
        if (wp_sample_values(profile, sample)[column] > 0)
            stacks->failed |= !wp_vec_push(&found->waiters, waiter_of(stacks, &measure, sample));
    struct wp_waiter *all = found->waiters.items;
    size_t count = found->waiters.count;
    if (count)
        qsort(all, count, sizeof *all, compare_waiters);
    while (found->deadlocked < count && *all[found->deadlocked].deadlock) {
        struct wp_waiter *first = all + found->deadlocked;
        struct wp_deadlock deadlock = {!strcmp(first->holder, WP_EXITED) ? WP_DEADLOCK_HOLDER_EXITED
                                       : !strcmp(first->holder_tid, first->tid) ? WP_DEADLOCK_RELOCK
                                                                                : WP_DEADLOCK_CYCLE,
                                       first, follow(first, count - found->deadlocked)};
        found->deadlocked += deadlock.count;
        stacks->failed |= !wp_vec_push(&found->list, deadlock);
    }
    for (size_t i = found->deadlocked; i < count; i++)
        found->stuck += all[i].is_for_lock && all[i].waited >= NOTABLE_WAIT;
}

void wp_deadlocks_free(struct wp_deadlocks *found) {
    free(found->list.items);
    free(found->waiters.items);
}

int64_t wp_holder_sample(const struct wp_profile *profile, const struct wp_waiter *waiter) {
    int wall = wp_profile_find_column(profile, wp_type_info[WP_WALL].name);
    uint32_t tid_key = wp_profile_find_string(profile, WP_LABEL_TID);
    uint32_t state_key = wp_profile_find_string(profile, WP_LABEL_STATE);
    const struct wp_moment *latest = NULL;
    for (size_t i = 0; *waiter->holder_tid && i < profile->moments.count; i++) {
        const struct wp_moment *moment = &profile->moments.items[i];
        if ((int)moment->column == wall && (!latest || moment->until > latest->until) &&
            !strcmp(wp_label_text(profile, moment->sample, tid_key), waiter->holder_tid) &&
            strcmp(wp_label_text(profile, moment->sample, state_key), WP_RUNNABLE_TEXT) != 0)
            latest = moment;
    }
    return latest ? (int64_t)latest->sample : -1;
}
