#include "lock/wakers.h"

#include "base/random.h"
#include "host/sample.h"
#include "lock/pace.h"
#include "lock/waiting.h"

/* Less waiting than this is left to the next waker. */
#define WORTH_A_STACK WP_PACE_COST

static wp_handle charge(struct wp_thread *thread, struct wp_subject subject, uint64_t waits,
                        uint64_t time, uint64_t length) {
    subject.group = WP_GROUP_WAKE;
    wp_handle counter = wp_sample_caller(&subject);
    if (counter)
        wp_sample_add_over(wp_process->store, thread, counter, waits, time, length);
    return counter;
}

/* The state says whether it is for a lock or against one. It needs no stack. */
static void give_sign(struct wp_thread *thread, struct wp_subject subject, enum wp_run_state state,
                      uint32_t times) {
    uint64_t now = wp_now();
    uint32_t stride = wp_pace_stride(&thread->wake_pace, now);
    if (wp_random_below(wp_thread_random(), stride))
        return;
    wp_pace_recorded(&thread->wake_pace, now);
    subject.state = state;
    subject.instead = WP_MARK_UNKNOWN;
    charge(thread, subject, (uint64_t)times * stride, 0, 0);
}

/* A thread that wakes what it was woken on, nearly every time, is passing a lock on. It says so at
 * the first time, the fourth, the sixteenth and so on. */
static void note_if_lock(struct wp_thread *thread, struct wp_subject subject) {
    struct wp_wake_memory *woken = &thread->woken;
    if (!woken->holds || woken->address != subject.lock || subject.wait == WP_WAIT_COND)
        return;
    woken->holds = false;
    uint32_t times = ++woken->returned;
    if (!(times & (times - 1)) && __builtin_ctz(times) % 2 == 0 &&
        times >= woken->taken - woken->taken / 4)
        give_sign(thread, subject, WP_STATE_RUNNING, times);
}

void wp_wakers_forget(const sem_t *semaphore) {
    struct wp_thread *thread = wp_tls.thread;
    if (!thread || thread->woken.address != (uintptr_t)semaphore || wp_tls.inside)
        return;
    if (thread->woken.taken == 1 && thread->woken.returned == 1 &&
        (wp_lock_types() & WP_CHANNEL_TYPES))
        give_sign(thread,
                  (struct wp_subject){.wait = WP_WAIT_SEMAPHORE, .lock = (uintptr_t)semaphore},
                  WP_STATE_SLEEPING, 1);
    thread->woken = (struct wp_wake_memory){0};
}

/* Where each thread sleeps on an address of its own, a queue is woken one by one. The part of this
 * wait before the caller was woken is then owed by whoever woke the caller. */
static uint64_t relayed_part(const struct wp_thread *thread, struct wp_subject subject,
                             uint32_t waiters, uint64_t owed, uint64_t now) {
    const struct wp_wake_memory *woken = &thread->woken;
    uint64_t since = now - woken->time;
    return subject.wait == WP_WAIT_FUTEX && waiters == 1 && woken->origin &&
                   woken->address != subject.lock && owed > since + WORTH_A_STACK
               ? owed - since
               : 0;
}

struct wp_channel *wp_wakers_wake(enum wp_wait_kind kind, const void *address) {
    if (!(wp_lock_types() & WP_CHANNEL_TYPES) || wp_tls.inside)
        return NULL;
    struct wp_subject subject = {.wait = kind, .lock = (uintptr_t)address};
    if (wp_tls.thread)
        note_if_lock(wp_tls.thread, subject);
    /* We hear of this wake only afterwards, when the woken may have had the core and gone. */
    bool is_late = kind == WP_WAIT_ONCE;
    struct wp_channel *channel = is_late ? wp_channel_find_owed(address) : wp_channel_find(address);
    struct wp_thread *thread = channel ? wp_thread_self() : NULL;
    if (!thread)
        return NULL;
    uint64_t now = wp_now(), balance = channel->balance;
    wp_handle waker = 0, origin = 0;
    if (wp_balance_owed(balance, now) >= WORTH_A_STACK * wp_pace_stride(&thread->wake_pace, now)) {
        wp_pace_recorded(&thread->wake_pace, now);
        uint32_t waiters = WP_MAX(wp_balance_waiters(balance) + (is_late ? channel->waits : 0), 1u);
        uint64_t owed = wp_balance_settle(&channel->balance, now);
        uint64_t relayed = relayed_part(thread, subject, waiters, owed, now);
        origin = waker = charge(thread, subject, atomic_exchange(&channel->waits, 0),
                                owed - relayed, (owed - relayed) / waiters);
        subject.relayed = thread->woken.origin;
        if (relayed && charge(thread, subject, 0, relayed, owed) && relayed > owed / 2)
            origin = subject.relayed;
    }
    channel->waker = waker;
    channel->origin = origin;
    channel->woken_at = now;
    return channel;
}

void wp_wakers_start_afresh(const void *address) {
    struct wp_channel *channel =
        wp_lock_types() & WP_CHANNEL_TYPES ? wp_channel_find_owed(address) : NULL;
    if (channel && !wp_balance_waiters(channel->balance)) {
        wp_balance_settle(&channel->balance, wp_now());
        channel->waits = 0;
    }
}

static void remember(struct wp_thread *thread, uint64_t now, wp_handle origin) {
    struct wp_wake_memory *woken = &thread->woken;
    if (woken->address != thread->wait.object)
        *woken = (struct wp_wake_memory){.address = thread->wait.object};
    /* A lock may be lost to another thread, and waited for again, before it is had. */
    woken->taken += !woken->holds || thread->wait.kind != WP_WAIT_FUTEX;
    woken->holds = true;
    woken->time = now;
    woken->origin = origin;
}

void wp_wakers_leave(struct wp_thread *thread, struct wp_channel *channel, uint64_t now,
                     uint64_t kept_out) {
    uint64_t woken_at = channel ? channel->woken_at : 0, until = now - kept_out;
    wp_handle waker = channel && woken_at >= thread->wait.since ? channel->waker : 0;
    if (thread->wait.kind != WP_WAIT_COND) /* no lock, but it may be waited for under one */
        remember(thread, now, waker ? channel->origin : 0);
    if (!channel)
        return;
    if (!waker) /* first, so that a late waker finds either the waiter or its wait */
        channel->waits++;
    /* The waker also pays for the time that the waiter took to get going. */
    wp_balance_leave(&channel->balance, waker ? WP_MIN(woken_at, until) : until);
    uint64_t rest = until - WP_MIN(woken_at, until);
    if (waker)
        wp_store_count_over(wp_process->store, waker, 1, rest, rest);
}

#if defined(__GLIBC__) && __WORDSIZE == 64

/* glibc's semaphore, of which sem_t is twice the size. */
struct semaphore {
    _Atomic uint32_t value, waiters;
    int is_shared, padding;
    uint64_t unused;
    wp_balance balance;
};
_Static_assert(sizeof(struct semaphore) == sizeof(sem_t), "the balance is inside it");

wp_balance *wp_wakers_shared_balance(sem_t *semaphore) {
    struct semaphore *inside = (struct semaphore *)semaphore;
    return inside->is_shared ? &inside->balance : NULL;
}

void wp_wakers_join_shared(sem_t *semaphore, uint64_t now) {
    struct semaphore *inside = (struct semaphore *)semaphore;
    if (inside->waiters && wp_balance_waiters(inside->balance) <= inside->waiters)
        inside->balance += wp_balance_entry(now);
    else
        inside->balance = wp_balance_entry(now);
}

/* The waker takes the waiter out, since that must not touch the semaphore once it has it. glibc's
 * count cannot say who is left: it keeps those that were killed. */
void wp_wakers_wake_shared(sem_t *semaphore) {
    const uint64_t longest = 86400 * WP_SECOND; /* anything more is not ours */
    struct semaphore *inside = (struct semaphore *)semaphore;
    struct wp_subject subject = {.wait = WP_WAIT_SEMAPHORE, .lock = (uintptr_t)semaphore};
    if (!(wp_lock_types() & WP_CHANNEL_TYPES) || wp_tls.inside)
        return;
    if (wp_tls.thread)
        note_if_lock(wp_tls.thread, subject);
    uint32_t waiters = wp_balance_waiters(inside->balance);
    struct wp_thread *thread = waiters && waiters <= inside->waiters ? wp_thread_self() : NULL;
    if (!thread)
        return;
    uint64_t now = wp_now(), owed = wp_balance_settle(&inside->balance, now);
    wp_balance_leave(&inside->balance, now);
    const struct wp_store *store = wp_process_store();
    if (store && !store->is_from_start) /* an earlier recording may have left a waiter in it */
        owed = WP_MIN(owed, waiters * (now - WP_MIN(wp_lock_settings.since, now)));
    uint64_t weight = WP_MAX(WORTH_A_STACK / WP_MAX(owed, (uint64_t)WP_BALANCE_UNIT), UINT64_C(1));
    if (owed / waiters < longest && !wp_random_below(wp_thread_random(), (uint32_t)weight))
        charge(thread, subject, weight, owed * weight, owed / waiters);
}

#else

wp_balance *wp_wakers_shared_balance(sem_t *semaphore) {
    return (void)semaphore, NULL;
}

void wp_wakers_join_shared(sem_t *semaphore, uint64_t now) {
    (void)semaphore, (void)now;
}

void wp_wakers_wake_shared(sem_t *semaphore) {
    (void)semaphore;
}

#endif
