#include "lock/channels.h"

#include "base/hash.h"
#include "base/pages.h"

enum { SET_BITS = 10, WAYS = 2, MOST_WAITERS = 1 << (WP_WAITER_BITS - 1) };

static struct wp_channel *channels;
_Atomic uint32_t wp_channels_epoch;

void wp_balance_leave(wp_balance *balance, uint64_t as_of) {
    uint64_t seen = *balance;
    while (wp_balance_waiters(seen) &&
           !atomic_compare_exchange_weak(balance, &seen, seen - wp_balance_entry(as_of))) {
    }
}

uint64_t wp_balance_settle(wp_balance *balance, uint64_t now) {
    for (uint64_t seen = *balance;;) {
        int64_t owed = wp_balance_owed(seen, now);
        if (owed <= 0)
            return 0;
        if (atomic_compare_exchange_weak(balance, &seen,
                                         wp_balance_waiters(seen) * wp_balance_entry(now)))
            return (uint64_t)owed;
    }
}

bool wp_channels_reset(void) {
    wp_channels_epoch++;
    void *pages = wp_pages_unforked(channels, sizeof *channels * WAYS << SET_BITS);
    if (pages)
        channels = pages;
    return pages;
}

static struct wp_channel *set_of(const void *address) {
    return channels + ((uintptr_t)address * WP_HASH_MULTIPLIER >> (64 - SET_BITS)) * WAYS;
}

WP_INLINE struct wp_channel *find(const void *address, bool counts_ended_waits) {
    struct wp_channel *set = set_of(address);
    for (struct wp_channel *channel = set; channel < set + WAYS; channel++)
        if (atomic_load_explicit(&channel->address, memory_order_relaxed) == (uintptr_t)address &&
            (wp_balance_waiters(channel->balance) || (counts_ended_waits && channel->waits)))
            return channel;
    return NULL;
}

struct wp_channel *wp_channel_find(const void *address) {
    return find(address, false);
}

struct wp_channel *wp_channel_find_owed(const void *address) {
    return find(address, true);
}

/* Takes over the one that has been idle for longest. */
static struct wp_channel *claim(struct wp_channel *set, uintptr_t address) {
    struct wp_channel *oldest = NULL;
    for (struct wp_channel *channel = set; channel < set + WAYS; channel++) {
        if (channel->address == address)
            return channel;
        if (!wp_balance_waiters(channel->balance) &&
            (!oldest || channel->woken_at < oldest->woken_at))
            oldest = channel;
    }
    if (!oldest)
        return NULL;
    uintptr_t before = oldest->address;
    uint64_t balance = oldest->balance;
    if (before == address || !atomic_compare_exchange_strong(&oldest->address, &before, address))
        return before == address ? oldest : NULL;
    if (!wp_balance_waiters(balance))
        atomic_compare_exchange_strong(&oldest->balance, &balance, 0);
    oldest->waker = oldest->origin = oldest->kept_out = 0;
    oldest->waits = oldest->signalled = 0;
    return oldest;
}

struct wp_channel *wp_channel_join(const void *address, uint32_t count, uint64_t now) {
    struct wp_channel *channel = claim(set_of(address), (uintptr_t)address);
    if (!channel || wp_balance_waiters(channel->balance) + count >= MOST_WAITERS)
        return NULL;
    channel->balance += count * wp_balance_entry(now);
    return channel;
}
