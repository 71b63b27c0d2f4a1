#include "reader/analysis/locks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/label_groups.h"
#include "reader/analysis/wrappers.h"

/* Where no name tells, futex waits that are shorter than this on average count as contention. */
#define LONGEST_LOCK_WAIT 10e6

unsigned wp_wait_traits(struct wp_stacks *stacks, size_t skip) {
    unsigned traits = 0;
    for (size_t i = 0; i <= skip; i++)
        traits |= wp_site_traits(stacks, stacks->stack[i]);
    return traits;
}

static bool is_vague(const char *kind) {
    return !*kind || !strcmp(kind, "futex");
}

bool wp_waits_for_lock(const char *kind, unsigned traits) {
    return !strcmp(kind, "mutex") || !strcmp(kind, "rwlock") ||
           (is_vague(kind) && (traits & WP_TRAIT_ACQUIRES));
}

static bool is_contention(const struct wp_wait *wait, const char *kind, unsigned traits) {
    if (wait->role == WP_ROLE_HOLDER || wp_waits_for_lock(kind, traits))
        return true;
    return is_vague(kind) && !(traits & WP_TRAIT_IDLES) && wait->cost.nanoseconds &&
           (double)wait->cost.nanoseconds < LONGEST_LOCK_WAIT * (double)wait->cost.count;
}

/* A profile holds each string once, so equal text has an equal address. */
static uint32_t find_lock(struct wp_locks *locks, struct wp_stacks *stacks, struct wp_lock lock) {
    uint64_t hash = wp_hash_word(wp_hash_word((uintptr_t)lock.name, (uintptr_t)lock.kind),
                                 lock.function * 2 + lock.contended);
    struct wp_index_search search = wp_index_search(&locks->index, hash);
    for (uint32_t id; (id = wp_index_next(&search));) {
        const struct wp_lock *known = &locks->list.items[id - 1];
        if (known->name == lock.name && known->kind == lock.kind &&
            known->function == lock.function && known->contended == lock.contended)
            return id - 1;
    }
    stacks->failed |= !wp_vec_push(&locks->list, lock) ||
                      !wp_index_add(&locks->index, hash, (uint32_t)locks->list.count);
    return (uint32_t)locks->list.count - 1;
}

static struct wp_cost cost_of(const int64_t *values, const struct wp_measure *measure) {
    if (measure->unit.kind != WP_UNIT_TIME)
        return (struct wp_cost){.count = values[measure->column]};
    struct wp_cost cost = {.count = measure->count_column < 0 ? 0 : values[measure->count_column]};
    if (__builtin_mul_overflow(values[measure->column], (int64_t)measure->unit.scale,
                               &cost.nanoseconds))
        cost.nanoseconds = INT64_MAX;
    return cost;
}

static void add_waits(struct wp_locks *locks, struct wp_stacks *stacks,
                      const struct wp_measure *measure) {
    const struct wp_profile *profile = stacks->profile;
    uint32_t lock_key = wp_profile_find_string(profile, WP_LABEL_LOCK);
    uint32_t wait_key = wp_profile_find_string(profile, WP_LABEL_WAIT);
    for (uint32_t sample = 0; sample < profile->samples.count && !stacks->failed; sample++) {
        struct wp_wait wait = {sample, .cost = cost_of(wp_sample_values(profile, sample), measure)};
        if (!wait.cost.nanoseconds && !wait.cost.count)
            continue;
        size_t skip = wp_stacks_skip(stacks, wp_stacks_load(stacks, sample), measure->wrapper);
        unsigned traits = wp_wait_traits(stacks, skip);
        wait.site = stacks->stack[skip];
        if (measure->topic != WP_TOPIC_DELAY)
            wait.role = measure->topic == WP_TOPIC_HOLDING ? WP_ROLE_HOLDER : WP_ROLE_WAITER;
        else if (traits & (WP_TRAIT_ACQUIRES | WP_TRAIT_IDLES))
            wait.role = WP_ROLE_WAITER;
        else
            wait.role = traits & WP_TRAIT_RELEASES ? WP_ROLE_HOLDER : WP_ROLE_EITHER;
        struct wp_lock lock = {.name = wp_label_text(profile, sample, lock_key),
                               .kind = wp_label_text(profile, sample, wait_key)};
        lock.contended = is_contention(&wait, lock.kind, traits);
        if (!lock.contended || !*lock.name) {
            lock.name = wp_profile_string(profile, 0);
            lock.function = stacks->sites.items[wait.site].name;
        }
        wait.lock = find_lock(locks, stacks, lock);
        stacks->failed |= !wp_vec_push(&locks->waits, wait);
    }
}

static int compare_costs(struct wp_cost a, struct wp_cost b) {
    int order = wp_larger_first((double)a.nanoseconds, (double)b.nanoseconds);
    return order ? order : wp_larger_first((double)a.count, (double)b.count);
}

static int compare_sites(const void *left, const void *right) {
    const struct wp_wait *a = left, *b = right;
    if (a->lock != b->lock)
        return a->lock < b->lock ? -1 : 1;
    if (a->role != b->role)
        return a->role < b->role ? -1 : 1;
    return (a->site > b->site) - (a->site < b->site);
}

static int compare_parties(const void *left, const void *right) {
    const struct wp_wait *a = left, *b = right;
    int order = a->lock == b->lock && a->role == b->role ? compare_costs(a->cost, b->cost) : 0;
    return order ? order : compare_sites(a, b);
}

static int compare_locks(const void *left, const void *right) {
    const struct wp_lock *a = left, *b = right;
    int order = a->contended != b->contended ? b->contended - a->contended
                                             : compare_costs(a->cost, b->cost);
    return order ? order : compare_sites(a->parties, b->parties);
}

static void gather_parties(struct wp_locks *locks) {
    struct wp_wait *parties = locks->parties;
    memcpy(parties, locks->waits.items, locks->waits.count * sizeof *parties);
    qsort(parties, locks->waits.count, sizeof *parties, compare_sites);
    size_t count = 0;
    for (size_t i = 0; i < locks->waits.count; i++) {
        if (count && !compare_sites(&parties[count - 1], &parties[i]))
            wp_cost_add(&parties[count - 1].cost, parties[i].cost);
        else
            parties[count++] = parties[i];
    }
    qsort(parties, count, sizeof *parties, compare_parties);
    for (size_t i = 0; i < count; i++) {
        struct wp_lock *lock = &locks->list.items[parties[i].lock];
        if (!lock->party_count++)
            lock->parties = &parties[i];
        wp_cost_add(&lock->by_role[parties[i].role], parties[i].cost);
    }
}

static void rank_locks(struct wp_locks *locks, uint32_t *position) {
    for (size_t i = 0; i < locks->list.count; i++) {
        struct wp_lock *lock = &locks->list.items[i];
        for (size_t role = 0; role < WP_ROLE_COUNT; role++) {
            struct wp_cost cost = lock->by_role[role];
            if (fabs((double)cost.nanoseconds) > fabs((double)lock->cost.nanoseconds))
                lock->cost.nanoseconds = cost.nanoseconds;
            if (fabs((double)cost.count) > fabs((double)lock->cost.count))
                lock->cost.count = cost.count;
        }
        locks->contended_count += lock->contended;
    }
    qsort(locks->list.items, locks->list.count, sizeof(struct wp_lock), compare_locks);
    for (uint32_t i = 0; i < locks->list.count; i++)
        position[locks->list.items[i].parties->lock] = i;
    for (size_t i = 0; i < locks->waits.count; i++)
        locks->waits.items[i].lock = position[locks->waits.items[i].lock];
}

void wp_locks_find(struct wp_locks *locks, struct wp_stacks *stacks) {
    *locks = (struct wp_locks){0};
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(stacks->profile, measures);
    for (const struct wp_measure *measure = measures; measure < measures + count; measure++) {
        if (!wp_measure_is_wait(measure))
            continue;
        locks->recorded = true;
        locks->has_time |= measure->unit.kind == WP_UNIT_TIME;
        locks->has_count |= measure->unit.kind != WP_UNIT_TIME || measure->count_column >= 0;
        add_waits(locks, stacks, measure);
    }
    locks->parties = wp_stacks_calloc(stacks, locks->waits.count, sizeof *locks->parties);
    uint32_t *position = wp_stacks_calloc(stacks, locks->list.count, sizeof *position);
    if (stacks->failed)
        locks->list.count = locks->waits.count = 0;
    if (locks->waits.count) {
        gather_parties(locks);
        rank_locks(locks, position);
    }
    free(position);
}

void wp_locks_free(struct wp_locks *locks) {
    free(locks->list.items);
    free(locks->waits.items);
    free(locks->parties);
    wp_index_free(&locks->index);
    *locks = (struct wp_locks){0};
}
