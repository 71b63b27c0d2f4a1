#include "lock/relocking.h"

#include "host/sample.h"
#include "lock/waiting.h"

/* Below this, a hold cannot be told from the time that a waiter takes to get a core. */
#define SHORTEST_HOLD WP_MILLISECOND

/* Takes one of the signals, if there are more than `others`. */
static bool take_signal(struct wp_channel *condition, uint32_t others) {
    for (uint32_t signalled = condition->signalled; signalled > others;)
        if (atomic_compare_exchange_weak(&condition->signalled, &signalled, signalled - 1))
            return true;
    return false;
}

/* The caller need not hold the mutex, so waiters may leave meanwhile. One that stayed behind in the
 * mutex's channel would be held against every later holder. So it enters before a waiter can take
 * its signal, and is taken out again if no waiter will. */
void wp_relocking_signal(struct wp_channel *condition, bool wakes_all) {
    uint32_t signalled = condition->signalled, waiters = wp_balance_waiters(condition->balance);
    const void *lock = (const void *)condition->mutex;
    if (!(wp_lock_types() & WICK_MUTEX_DURATION) || waiters <= signalled || !lock)
        return;
    uint32_t count = wakes_all ? waiters - signalled : 1, spare = 0;
    struct wp_channel *mutex = wp_channel_join(lock, count, 0);
    if (!mutex)
        return;
    if (wp_balance_waiters(mutex->balance) == count) {
        mutex->woken_at = condition->woken_at;
        mutex->kept_out = 0;
    }
    if (!atomic_compare_exchange_strong(&condition->signalled, &signalled, signalled + count))
        spare = count;
    while (spare < count && take_signal(condition, wp_balance_waiters(condition->balance)))
        spare++;
    while (spare--)
        wp_balance_leave(&mutex->balance, 0);
}

void wp_relocking_release(const void *mutex) {
    struct wp_channel *channel = wp_channel_find(mutex);
    struct wp_thread *thread = wp_tls.thread;
    if (!channel || !thread)
        return;
    uint64_t now = wp_now(), since = atomic_exchange(&channel->woken_at, now);
    if (thread->late_hold.lock == mutex)
        since = WP_MAX(since, thread->late_hold.since);
    if (since + SHORTEST_HOLD > now)
        return;
    uint64_t time = wp_balance_waiters(channel->balance) * (now - since);
    wp_handle counter = wp_sample_caller(&(struct wp_subject){
        .group = WP_GROUP_MUTEX, .wait = WP_WAIT_MUTEX, .lock = (uintptr_t)mutex});
    if (!counter)
        return;
    wp_sample_add_over(wp_process->store, thread, counter, 0, time, now - since);
    channel->waker = counter;
    channel->kept_out += time;
}

uint64_t wp_relocking_end(struct wp_thread *thread, struct wp_channel *condition, bool was_woken,
                          uint64_t now) {
    const void *lock = (const void *)condition->mutex;
    thread->late_hold = (struct wp_late_hold){lock, now};
    /* One that timed out was not signalled, unless everybody has been. */
    uint32_t others = was_woken ? 0 : WP_MAX(wp_balance_waiters(condition->balance), 1u) - 1;
    struct wp_channel *mutex = take_signal(condition, others) ? wp_channel_find(lock) : NULL;
    if (!mutex)
        return 0;
    uint64_t share = mutex->kept_out / WP_MAX(wp_balance_waiters(mutex->balance), 1u);
    if (share) {
        mutex->kept_out -= share;
        if (wp_lock_types() & WICK_MUTEX_COUNT)
            wp_store_count(wp_process->store, mutex->waker, 1, 0);
    }
    wp_balance_leave(&mutex->balance, 0);
    return WP_MIN(share, now - thread->wait.since);
}

void wp_relocking_left(struct wp_channel *condition, const void *lock) {
    if (!take_signal(condition, wp_balance_waiters(condition->balance)))
        return;
    struct wp_channel *mutex = wp_channel_find(lock);
    if (mutex)
        wp_balance_leave(&mutex->balance, 0);
}
