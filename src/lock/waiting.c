#include "lock/waiting.h"

#include "base/random.h"
#include "host/sample.h"
#include "lock/mutex_state.h"
#include "lock/pace.h"
#include "lock/relocking.h"
#include "lock/wakers.h"

static struct wp_wait_note *note_of(struct wp_thread *thread) {
    struct wp_store *store = wp_process_store();
    struct wp_wait_slot *slot = &thread->wait;
    if (store && slot->serial != store->serial) {
        struct wp_thread_slot *stored = wp_store_slot(store, thread->index);
        slot->note = stored ? &stored->wait : NULL;
        slot->serial = store->serial;
    }
    return store ? slot->note : NULL;
}

static struct wp_channel *take_channel(struct wp_thread *thread) {
    struct wp_channel *channel = __atomic_exchange_n(&thread->wait.channel, NULL, __ATOMIC_RELAXED);
    return thread->wait.epoch == wp_channels_epoch ? channel : NULL;
}

static void close_slot(struct wp_thread *thread) {
    struct wp_wait_note *note = note_of(thread);
    uint32_t even = (thread->wait.sequence + 1) & ~1u;
    atomic_store_explicit(&thread->wait.sequence, even, memory_order_release);
    if (note)
        atomic_store_explicit(&note->sequence, even, memory_order_release);
}

/* As if the wait had never been. */
static void abandon(struct wp_thread *thread) {
    struct wp_channel *channel = take_channel(thread);
    if (channel && thread->wait.kind == WP_WAIT_COND)
        wp_relocking_end(thread, channel, false, thread->wait.since);
    if (channel)
        wp_balance_leave(&channel->balance, thread->wait.since);
    close_slot(thread);
}

void wp_wait_publish(struct wp_thread *thread, const struct wp_wait_for *wait, uint64_t now) {
    struct wp_wait_slot *slot = &thread->wait;
    if (slot->sequence & 1)
        abandon(thread);
    slot->kind = wait->kind;
    slot->object = (uintptr_t)wait->object;
    slot->since = now;
    slot->abandon = abandon;
    uint32_t odd = slot->sequence + 1;
    struct wp_wait_note *note = note_of(thread);
    if (note) {
        note->tid = thread->tid;
        note->kind = (uint16_t)wait->kind;
        note->has_limit = wait->has_limit;
        note->object = slot->object;
        note->since = now;
        note->owner_at = wp_owner_address(wait->kind, wait->object);
        atomic_store_explicit(&note->counter, 0, memory_order_relaxed);
        atomic_store_explicit(&note->sequence, odd, memory_order_release);
    }
    atomic_store_explicit(&slot->sequence, odd, memory_order_release);
}

static bool is_open(const struct wp_thread *thread, uint64_t since) {
    return thread && (thread->wait.sequence & 1) && thread->wait.since == since;
}

void wp_wait_withdraw(struct wp_thread *thread, uint64_t since) {
    if (is_open(thread, since))
        close_slot(thread);
}

static bool has_waker(enum wp_wait_kind kind) {
    return kind != WP_WAIT_BARRIER && kind != WP_WAIT_JOIN;
}

static wp_balance *shared_balance(enum wp_wait_kind kind, const void *object) {
    return kind == WP_WAIT_SEMAPHORE && (wp_lock_types() & WP_CHANNEL_TYPES)
               ? wp_wakers_shared_balance((sem_t *)object)
               : NULL;
}

uint64_t wp_wait_open(struct wp_thread *thread, const struct wp_wait_for *wait) {
    uint64_t now = wp_now();
    wp_wait_publish(thread, wait, now);
    if (thread->wait.epoch != wp_channels_epoch) { /* a new recording needs its own first signs */
        thread->wait.epoch = wp_channels_epoch;
        thread->woken = (struct wp_wake_memory){0};
    }
    if (shared_balance(wait->kind, wait->object)) {
        wp_wakers_join_shared((sem_t *)wait->object, now);
    } else if (has_waker(wait->kind) && (wp_lock_types() & WP_CHANNEL_TYPES)) {
        struct wp_channel *channel = thread->wait.channel = wp_channel_join(wait->object, 1, now);
        if (channel)
            atomic_store_explicit(&channel->mutex, (uintptr_t)wait->mutex, memory_order_relaxed);
    }
    return now;
}

/* A wait is recorded with a chance of one in its weight. Long ones always are: they hold the time.
 */
static uint32_t weight_of(struct wp_pace *pace, uint64_t duration, uint64_t now) {
    enum { MAX_WEIGHT = 1 << 20 };
    uint64_t rate = wp_lock_settings.block_rate;
    if (!now)
        return rate == 1 ? 1 : wp_pace_stride_without_clock(pace);
    uint64_t most = rate ? MAX_WEIGHT : wp_pace_stride(pace, now);
    uint64_t certain = rate ?: WP_MILLISECOND;
    if (duration >= certain || most == 1)
        return 1;
    return (uint32_t)WP_MIN((certain + duration) / (duration + 1), most);
}

static void record(struct wp_thread *thread, enum wp_wait_kind kind, const void *object,
                   uint64_t duration, uint64_t now) {
    uint32_t types = wp_lock_types();
    /* The reader needs these waiters' stacks to know whether their wakers are holders. */
    if (!(types & WICK_BLOCK) && (types & WICK_MUTEX_DURATION) &&
        (kind == WP_WAIT_FUTEX || kind == WP_WAIT_SEMAPHORE))
        types |= WICK_BLOCK;
    uint32_t weight = thread ? weight_of(&thread->wait_pace, duration, now) : 1;
    if (!(types & WICK_BLOCK) || (weight > 1 && wp_random_below(wp_thread_random(), weight)))
        return;
    if (thread && now)
        wp_pace_recorded(&thread->wait_pace, now);
    wp_handle counter = wp_sample_caller(
        &(struct wp_subject){.group = WP_GROUP_BLOCK, .wait = kind, .lock = (uintptr_t)object});
    if (counter)
        wp_sample_add_over(wp_process->store, thread, counter,
                           types & WICK_BLOCK_COUNT ? weight : 0,
                           types & WICK_BLOCK_DURATION ? weight * duration : 0, duration);
}

/* Returns how much of a condition wait was really for its mutex, which it records. */
static uint64_t leave(struct wp_thread *thread, enum wp_wait_ending ending, uint64_t now) {
    struct wp_wait_slot *slot = &thread->wait;
    wp_process_store(); /* a handler may have forked */
    struct wp_channel *channel = take_channel(thread);
    const void *mutex = channel && slot->kind == WP_WAIT_COND ? (void *)channel->mutex : NULL;
    uint64_t kept_out = mutex ? wp_relocking_end(thread, channel, ending == WP_WAIT_WOKEN, now) : 0;
    wp_balance *balance = channel ? &channel->balance
                          : ending == WP_WAIT_WOKEN
                              ? NULL
                              : shared_balance(slot->kind, (void *)slot->object);
    if (ending == WP_WAIT_WOKEN && has_waker(slot->kind))
        wp_wakers_leave(thread, channel, now, kept_out);
    else if (balance)
        wp_balance_leave(balance, slot->since);
    if (mutex)
        wp_relocking_left(channel, mutex);
    close_slot(thread);
    if (kept_out)
        record(thread, WP_WAIT_MUTEX, mutex, kept_out, now);
    return kept_out;
}

void wp_wait_end(enum wp_wait_kind kind, const void *object, uint64_t start,
                 enum wp_wait_ending ending) {
    uint64_t now = start ? wp_now() : 0;
    uint64_t kept_out = is_open(wp_tls.thread, start) ? leave(wp_tls.thread, ending, now) : 0;
    uint64_t from = start ? WP_MAX(start, wp_lock_settings.since) + kept_out : 0;
    if (ending != WP_WAIT_NOT_MADE && wp_lock_types() && !wp_tls.inside)
        record(wp_thread_self(), kind, object, now - WP_MIN(from, now), now);
}
