#include "lock/contention.h"

#include <errno.h>

#include "base/random.h"
#include "host/sample.h"
#include "lock/ledger.h"
#include "lock/pace.h"
#include "lock/relocking.h"

/* When waits are sampled, what lasts longer than this is recorded whatever the draw said. A thread
 * can have no more of these than the pace allows. */
#define SAMPLED_PART WP_PACE_COST

_Atomic uint32_t wp_unmarked_waits;

static uint64_t now_if(uint32_t types, uint32_t wanted) {
    return types & wanted ? wp_now() : 0;
}

static struct wp_subject subject_of(enum wp_group group, enum wp_wait_kind kind, void *lock) {
    return (struct wp_subject){.group = group, .wait = kind, .lock = (uintptr_t)lock};
}

static void blame_nobody(const struct wp_acquisition *acquisition, struct wp_debt debt) {
    struct wp_subject subject = subject_of(WP_GROUP_MUTEX, acquisition->kind, acquisition->lock);
    subject.instead = WP_MARK_UNKNOWN_HOLDER;
    wp_handle counter = wp_sample_caller(&subject);
    if (counter)
        wp_sample_add_over(wp_process->store, NULL, counter, debt.waits, debt.time, debt.time);
}

static bool has_lock_word(enum wp_wait_kind kind) {
#ifdef __GLIBC__
    return kind == WP_WAIT_MUTEX;
#else
    return (void)kind, false;
#endif
}

static int call_until(const struct wp_acquisition *acquisition, uint64_t limit) {
    struct timespec end = wp_timespec(limit);
    return acquisition->call_until(acquisition->lock, CLOCK_MONOTONIC, &end);
}

/* A wait's entry in the ledger. */
struct entry {
    struct wp_lock_account *account; /* NULL when it has none */
    struct wp_lease lease;
    uint32_t weight;
    uint32_t releases; /* those before the wait began */
};

static struct entry enter_ledger(void *lock, uint32_t weight, uint64_t now, uint64_t limit) {
    struct entry entry = {wp_ledger_join((uintptr_t)lock, weight, now), .weight = weight};
    if (entry.account) {
        entry.releases = wp_ledger_releases(entry.account);
        if (limit && weight > 1)
            entry.lease = wp_ledger_lease(entry.account, weight, limit);
    }
    return entry;
}

/* Returns what no holder will be blamed for. */
static struct wp_debt leave_ledger(struct wp_store *store, const struct entry *entry, uint64_t now,
                                   uint64_t waits, bool acquired, bool holder_may_be_unseen) {
    uint32_t weight = wp_ledger_end_lease(entry->account, entry->lease, entry->weight, now);
    struct wp_debt unblamed = {0};
    if (holder_may_be_unseen && wp_ledger_releases(entry->account) == entry->releases) {
        unblamed = wp_ledger_write_off(entry->account, now);
        unblamed.waits += waits;
        waits = 0;
    }
    wp_ledger_leave(store, entry->account, weight, now, waits, acquired);
    return unblamed;
}

/* Makes the host's call and records it `stride` times over. With a `pace`, the call gives up after
 * SAMPLED_PART, and only that much of it is weighted. */
static WP_NOINLINE int record(const struct wp_acquisition *acquisition, uint32_t stride,
                              struct wp_pace *pace) {
    uint32_t weight = pace ? wp_pace_time_weight(pace, stride) : stride;
    uint32_t types = wp_lock_types();
    struct wp_store *store = wp_process_store();
    /* The lock is held while we unwind, so that is waiting too, but must not be multiplied. */
    uint32_t durations = WICK_MUTEX_DURATION | WICK_BLOCK_DURATION;
    uint64_t asked = stride == 1 ? now_if(types, durations) : 0;
    /* Unwind now: afterwards we would hold the lock that others want. */
    struct wp_subject subject = subject_of(WP_GROUP_BLOCK, acquisition->kind, acquisition->lock);
    wp_handle waiter = types & WICK_BLOCK ? wp_sample_caller(&subject) : 0;
    if (waiter && wp_tls.thread && wp_tls.thread->wait.note && store &&
        wp_tls.thread->wait.serial == store->serial)
        atomic_store_explicit(&wp_tls.thread->wait.note->counter, waiter, memory_order_relaxed);

    uint64_t start = asked ?: now_if(types, durations);
    uint64_t time_mask = types & WICK_MUTEX_DURATION ? UINT64_MAX : 0;
    bool unmarked = (types & WICK_MUTEX) && !has_lock_word(acquisition->kind);
    if (unmarked)
        wp_unmarked_waits++;
    uint64_t limit = pace && start ? start + SAMPLED_PART : 0;
    uint64_t weighted_until = limit ? start + wp_pace_weighted_part(weight) : 0;
    struct entry entry = {0};
    if (types & WICK_MUTEX)
        entry = enter_ledger(acquisition->lock, weight, start & time_mask, weighted_until);

    int result = limit ? call_until(acquisition, limit) : acquisition->call(acquisition);

    uint64_t end = start ? wp_now() : 0;
    uint64_t weighted = (limit ? WP_MIN(end, weighted_until) : end) - start;
    uint64_t time = end - start + (weight - 1) * weighted;
    if (limit)
        wp_pace_waited(pace, weighted, weight);
    if (unmarked)
        wp_unmarked_waits--;
    if (!store || store != wp_process_store())
        return result;
    bool acquired = result == 0 || result == EOWNERDEAD;
    /* A wait that outlasts our own limit is counted when its second part ends. */
    uint64_t waits = acquired || (result == ETIMEDOUT && !limit) ? stride : 0;
    struct wp_debt unblamed = {types & WICK_MUTEX_COUNT ? waits : 0, time & time_mask};
    /* The holder may be in another process, and that of an rwlock that timed out will not look in
     * the ledger when it does unlock. */
    bool may_be_unseen = acquisition->holder_may_be_unseen || (unmarked && !acquired && !limit);
    if (entry.account)
        unblamed =
            leave_ledger(store, &entry, end & time_mask, unblamed.waits, acquired, may_be_unseen);
    if ((unblamed.waits || unblamed.time) && (acquired || result == ETIMEDOUT))
        blame_nobody(acquisition, unblamed);
    if (waiter && !wp_store_has(store, waiter)) /* the wait has outlasted its segment */
        waiter = wp_sample_caller(&subject);
    if (waiter && (acquired || result == ETIMEDOUT))
        wp_sample_add_over(store, wp_tls.thread, waiter, types & WICK_BLOCK_COUNT ? waits : 0,
                           types & WICK_BLOCK_DURATION ? time : 0, end - start);
    return result;
}

/* A wait that was not drawn has outlasted its limit, most often for want of a core. This may unwind
 * under the lock, but for no more than a hundredth of that time. */
static WP_NOINLINE void record_overrun(const struct wp_acquisition *acquisition, uint64_t time,
                                       bool acquired) {
    if (time < SAMPLED_PART) {
        if (wp_random_below(wp_thread_random(), SAMPLED_PART) >= time)
            return;
        time = SAMPLED_PART;
    }
    uint32_t types = wp_lock_types();
    struct wp_subject subject = subject_of(WP_GROUP_BLOCK, acquisition->kind, acquisition->lock);
    wp_handle waiter = types & WICK_BLOCK_DURATION ? wp_sample_caller(&subject) : 0;
    struct wp_store *store = wp_process_store();
    if (waiter)
        wp_sample_add_over(store, wp_tls.thread, waiter, 0, time, time);
    if (store && (types & WICK_MUTEX_DURATION) &&
        !wp_ledger_add_time(store, subject.lock, time, acquired))
        blame_nobody(acquisition, (struct wp_debt){0, time});
}

/* In a storm a wait is little longer than a few readings of the clock, so its edges count: it is
 * timed from our first step, and to the end of our last reading. */
static int pass_over(const struct wp_acquisition *acquisition, struct wp_pace *pace,
                     uint64_t start) {
    uint64_t limit = start + SAMPLED_PART;
    int result = call_until(acquisition, limit);
    uint64_t end = wp_now() + wp_lock_settings.clock_cost;
    wp_pace_waited(pace, WP_MIN(end, limit) - start, 0);
    if (end > limit)
        record_overrun(acquisition, end - limit, result != ETIMEDOUT);
    return result;
}

static int acquire(const struct wp_acquisition *acquisition, struct wp_thread *thread,
                   uint64_t now) {
    bool timed = wp_lock_types() & (WICK_MUTEX_DURATION | WICK_BLOCK_DURATION);
    uint32_t weight = wp_lock_settings.mutex_rate
                          ?: timed ? wp_pace_stride(&thread->lock_pace, now)
                                   : wp_pace_stride_without_clock(&thread->lock_pace);
    bool drawn = weight == 1 || !wp_random_below(wp_thread_random(), weight);
    if (drawn && timed)
        wp_pace_recorded(&thread->lock_pace, now);
    if (weight == 1 || !timed || !acquisition->call_until)
        return drawn ? record(acquisition, weight, NULL) : acquisition->call(acquisition);

    /* One long wait among a million short ones must be neither missed nor multiplied. So only the
     * first part of a wait is sampled, and the rest is always recorded. */
    int result = drawn ? record(acquisition, weight, &thread->lock_pace)
                       : pass_over(acquisition, &thread->lock_pace, now);
    return result == ETIMEDOUT ? record(acquisition, 1, NULL) : result;
}

static void note_late_hold(const void *lock) {
    if (wp_tls.thread && (wp_lock_types() & WICK_MUTEX_DURATION))
        wp_tls.thread->late_hold = (struct wp_late_hold){lock, wp_now()};
}

int wp_acquire_contended(const struct wp_acquisition *acquisition) {
    uint32_t types = wp_lock_types();
    uint64_t now = types & WP_TIMED_TYPES ? wp_now() : 0;
    struct wp_thread *thread = types && !wp_tls.inside ? wp_thread_self() : NULL;
    if (!thread)
        return acquisition->call(acquisition);
    if (now) {
        wp_wait_note_registers(thread);
        wp_wait_publish(thread,
                        &(struct wp_wait_for){.kind = acquisition->kind,
                                              .object = acquisition->lock,
                                              .has_limit = acquisition->limit},
                        now);
    }
    int result = types & (WICK_MUTEX | WICK_BLOCK) ? acquire(acquisition, thread, now)
                                                   : acquisition->call(acquisition);
    wp_wait_withdraw(thread, now);
    if (acquisition->kind == WP_WAIT_RWLOCK ||
        ((types & WICK_MUTEX_DURATION) && wp_channel_find(acquisition->lock)))
        note_late_hold(acquisition->lock);
    return result;
}

void wp_note_late_reading(const void *lock) {
    if ((wp_lock_types() & WICK_MUTEX_DURATION) && wp_ledger_find((uintptr_t)lock))
        note_late_hold(lock);
}

static wp_handle blame_caller(enum wp_wait_kind kind, void *lock, struct wp_debt debt,
                              uint32_t waiters) {
    struct wp_subject subject = subject_of(WP_GROUP_MUTEX, kind, lock);
    wp_handle counter = wp_sample_caller(&subject);
    if (counter)
        wp_sample_add_over(wp_process->store, wp_tls.thread, counter, debt.waits, debt.time,
                           debt.time / WP_MAX(waiters, 1u));
    return counter;
}

/* A thread that took the lock while others waited already owes only what they have waited since. */
static uint64_t most_owed(const void *lock, uint32_t waiters, uint64_t now) {
    const struct wp_thread *thread = wp_tls.thread;
    return thread && thread->late_hold.lock == lock ? (now - thread->late_hold.since) * waiters
                                                    : UINT64_MAX;
}

int wp_release_contended(void *lock, enum wp_wait_kind kind, int (*unlock)(void *lock)) {
    uint32_t types = wp_lock_types();
    if ((types & WICK_MUTEX_DURATION) && has_lock_word(kind))
        wp_relocking_release(lock);
    struct wp_lock_account *account = types & WICK_MUTEX ? wp_ledger_find((uintptr_t)lock) : NULL;
    if (!account)
        return unlock ? unlock(lock) : 0;
    struct wp_debt debt;
    uint32_t waiters = wp_ledger_weight(account);
    uint64_t now = now_if(types, WICK_MUTEX_DURATION);
    uint32_t ticket = wp_ledger_release(account, now, &debt);
    if (kind == WP_WAIT_RWLOCK && now) {
        uint64_t most = most_owed(lock, waiters, now);
        debt.time -=
            wp_ledger_pass_back(wp_process->store, account, debt.time - WP_MIN(most, debt.time));
    }
    int result = unlock ? unlock(lock) : 0;
    wp_handle counter = result ? 0 : blame_caller(kind, lock, debt, waiters);
    wp_ledger_blame(wp_process->store, account, ticket, counter, debt);
    return result;
}

int wp_release_among_readers(void *lock, uint32_t readers, int (*unlock)(void *lock)) {
    struct wp_lock_account *account =
        wp_lock_types() & WICK_MUTEX_DURATION ? wp_ledger_find((uintptr_t)lock) : NULL;
    if (!account || !wp_tls.thread)
        return unlock(lock);
    uint64_t now = wp_now();
    uint32_t waiters = wp_ledger_weight(account);
    struct wp_reader_share share =
        wp_ledger_take_share(account, now, most_owed(lock, waiters, now), readers, SAMPLED_PART);
    int result = unlock(lock);
    wp_handle counter =
        share.time ? blame_caller(WP_WAIT_RWLOCK, lock, (struct wp_debt){0, share.time}, waiters)
                   : 0;
    if (share.is_liable)
        wp_ledger_name_liable(wp_process->store, account, counter);
    return result;
}
