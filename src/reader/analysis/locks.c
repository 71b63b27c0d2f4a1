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
    return !strcmp(kind, "mutex") || !strcmp(kind, "rwlock") || !strcmp(kind, "once") ||
           ((is_vague(kind) || !strcmp(kind, "semaphore") || !strcmp(kind, WP_UNTIMED)) &&
            (traits & WP_TRAIT_ACQUIRES));
}

/* What the other side of a wait on one lock label is known to be. */
enum { HAS_HOLDER = 1, HAS_WAKER = 2 };

static uint8_t *find_other_sides(struct wp_stacks *stacks, const struct wp_measure *measures,
                                 size_t count) {
    const struct wp_profile *profile = stacks->profile;
    uint32_t key = wp_profile_find_string(profile, WP_LABEL_LOCK);
    uint8_t *sides = wp_stacks_calloc(stacks, profile->strings.count, 1);
    for (const struct wp_measure *measure = measures; sides && measure < measures + count;
         measure++) {
        uint8_t side = measure->topic == WP_TOPIC_HOLDING  ? HAS_HOLDER
                       : measure->topic == WP_TOPIC_WAKING ? HAS_WAKER
                                                           : 0;
        for (size_t sample = 0; side && key && sample < profile->samples.count; sample++) {
            const struct wp_label *lock = wp_sample_values(profile, sample)[measure->column]
                                              ? wp_sample_label(profile, sample, key)
                                              : NULL;
            if (lock && strcmp(wp_profile_string(profile, lock->text), WP_OTHER) != 0)
                sides[lock->text] |= side;
        }
    }
    return sides;
}

static bool is_contention(const struct wp_wait *wait, const char *kind, unsigned traits,
                          uint8_t other_side) {
    if (wait->role == WP_ROLE_HOLDER || wp_waits_for_lock(kind, traits))
        return true;
    if (other_side)
        return (other_side & HAS_HOLDER) && (is_vague(kind) || !strcmp(kind, "semaphore"));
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
                      const struct wp_measure *measure, const uint8_t *other_sides) {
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
        const struct wp_label *label = lock_key ? wp_sample_label(profile, sample, lock_key) : NULL;
        wait.object = label ? label->text : 0;
        lock.contended = is_contention(&wait, lock.kind, traits, other_sides[wait.object]);
        if (!lock.contended || !*lock.name) {
            lock.name = wp_profile_string(profile, 0);
            lock.function = stacks->sites.items[wait.site].name;
        }
        wait.lock = find_lock(locks, stacks, lock);
        stacks->failed |= !wp_vec_push(&locks->waits, wait);
    }
}

static int by_object(const void *left, const void *right) {
    const struct wp_wait *a = left, *b = right;
    return a->object != b->object ? (a->object > b->object) - (a->object < b->object)
                                  : (a->lock > b->lock) - (a->lock < b->lock);
}

/* The idle waits, added up for each object and row, and in that order. */
static struct wp_wait *list_idle_waits(struct wp_locks *locks, struct wp_stacks *stacks,
                                       size_t *count) {
    struct wp_wait *idle = wp_stacks_calloc(stacks, locks->waits.count, sizeof *idle);
    size_t found = *count = 0;
    for (size_t i = 0; idle && i < locks->waits.count; i++)
        if (locks->waits.items[i].object &&
            !locks->list.items[locks->waits.items[i].lock].contended)
            idle[found++] = locks->waits.items[i];
    if (found)
        qsort(idle, found, sizeof *idle, by_object);
    for (size_t i = 0; i < found; i++) {
        if (*count && !by_object(&idle[*count - 1], &idle[i]))
            wp_cost_add(&idle[*count - 1].cost, idle[i].cost);
        else
            idle[(*count)++] = idle[i];
    }
    return idle;
}

/* Several functions may wait on one object. Each gets its wakers by its share of the waiting. */
static void add_waker(struct wp_locks *locks, struct wp_stacks *stacks, struct wp_wait waker,
                      const struct wp_wait *idle, size_t count) {
    size_t first = 0, end;
    for (size_t span = count; span; span /= 2)
        while (first + span <= count && idle[first + span - 1].object < waker.object)
            first += span;
    double whole = 0;
    for (end = first; end < count && idle[end].object == waker.object; end++)
        whole += (double)idle[end].cost.nanoseconds;
    for (size_t i = first; i < end && whole > 0; i++) {
        double share = (double)idle[i].cost.nanoseconds / whole;
        struct wp_wait part = waker;
        part.lock = idle[i].lock;
        part.cost = (struct wp_cost){llround((double)waker.cost.nanoseconds * share),
                                     llround((double)waker.cost.count * share)};
        stacks->failed |= !wp_vec_push(&locks->waits, part);
    }
}

static void add_wakers(struct wp_locks *locks, struct wp_stacks *stacks,
                       const struct wp_measure *measure) {
    const struct wp_profile *profile = stacks->profile;
    uint32_t key = wp_profile_find_string(profile, WP_LABEL_LOCK);
    size_t count;
    struct wp_wait *idle = list_idle_waits(locks, stacks, &count);
    for (uint32_t sample = 0; count && sample < profile->samples.count; sample++) {
        struct wp_wait waker = {sample, .role = WP_ROLE_WAKER,
                                .cost = cost_of(wp_sample_values(profile, sample), measure)};
        const struct wp_label *label =
            waker.cost.nanoseconds ? wp_sample_label(profile, sample, key) : NULL;
        if (!label)
            continue;
        waker.object = label->text;
        waker.site =
            stacks->stack[wp_stacks_skip(stacks, wp_stacks_load(stacks, sample), measure->wrapper)];
        add_waker(locks, stacks, waker, idle, count);
    }
    free(idle);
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

static int compare_sites_then_costs(const void *left, const void *right) {
    const struct wp_wait *a = left, *b = right;
    return compare_sites(a, b) ?: compare_costs(a->cost, b->cost);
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
    qsort(parties, locks->waits.count, sizeof *parties, compare_sites_then_costs);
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
        for (size_t role = 0; role < WP_ROLE_WAKER; role++) {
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
    uint8_t *other_sides = find_other_sides(stacks, measures, count);
    for (const struct wp_measure *measure = measures; other_sides && measure < measures + count;
         measure++) {
        if (measure->topic == WP_TOPIC_WAKING)
            add_wakers(locks, stacks, measure);
        if (!wp_measure_is_wait(measure))
            continue;
        locks->recorded = true;
        locks->has_time |= measure->unit.kind == WP_UNIT_TIME;
        locks->has_count |= measure->unit.kind != WP_UNIT_TIME || measure->count_column >= 0;
        add_waits(locks, stacks, measure, other_sides);
    }
    free(other_sides);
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
