/* The side table of contended locks: how much waiting each has caused that no holder has yet been
 * blamed for. Hook-safe; nothing waits.
 *
 * An account holds the waiters' total weight and a time in one word. Whoever changes that word owns
 * the waiting since the last change, weight times interval, so every nanosecond is counted once
 * however many wait. A holder takes it when it unlocks. A waiter that gets the lock passes what is
 * left, the hand-over, to the holder that let it in. */
#pragma once

#include <stdbool.h>

#include "store/writer.h"

struct wp_lock_account;

struct wp_debt {
    uint64_t waits, time;
};

bool wp_ledger_reset(void);

/* Enters a waiter. `now` is 0 when no time is kept. NULL when the table has no room. */
struct wp_lock_account *wp_ledger_join(uintptr_t lock, uint32_t weight, uint64_t now);

/* A sampled waiter stands for others only for a time, and cannot say when that is up if it has lost
 * its core. So it leases all of its weight but 1, and whoever next looks at the clock ends the
 * lease. */
struct wp_lease {
    _Atomic uint64_t *slot; /* NULL when there was no room, and then the weight stays */
    uint64_t terms;
};

struct wp_lease wp_ledger_lease(struct wp_lock_account *account, uint32_t weight, uint64_t until);

/* Returns what is left of `weight`, to leave with. */
uint32_t wp_ledger_end_lease(struct wp_lock_account *account, struct wp_lease lease,
                             uint32_t weight, uint64_t now);

/* Adds time that was waited outside the ledger. It goes to the last holder that was seen if the
 * lock was `acquired`, and else to the next. False when there is no such holder. */
bool wp_ledger_add_time(struct wp_store *store, uintptr_t lock, uint64_t time, bool acquired);

/* A waiter leaves, having made `waits` more. If it `acquired` the lock, what is owed goes to the
 * last holder; if not, to the next that unlocks. */
void wp_ledger_leave(struct wp_store *store, struct wp_lock_account *account, uint32_t weight,
                     uint64_t now, uint64_t waits, bool acquired);

/* How many waiters it stands for. */
uint32_t wp_ledger_weight(const struct wp_lock_account *account);

/* How many unlocks the account has seen. */
uint32_t wp_ledger_releases(const struct wp_lock_account *account);

/* Takes all that is owed, for when there will be no holder to blame. */
struct wp_debt wp_ledger_write_off(struct wp_lock_account *account, uint64_t now);

struct wp_reader_share {
    uint64_t time;
    bool is_liable; /* for the other shares too, should their readers have come too late */
};

/* Takes one of `shares` parts of the time that is owed, or of `most` if that is less. Takes nothing
 * if that would be under `least`. */
struct wp_reader_share wp_ledger_take_share(struct wp_lock_account *account, uint64_t now,
                                            uint64_t most, uint32_t shares, uint64_t least);

/* After the unlock of a reader that is liable. */
void wp_ledger_name_liable(struct wp_store *store, struct wp_lock_account *account,
                           wp_handle counter);

/* For whoever unlocks last: passes up to `time` back to that reader, and returns how much. */
uint64_t wp_ledger_pass_back(struct wp_store *store, struct wp_lock_account *account,
                             uint64_t time);

/* The lock's account if somebody waits or something is owed, else NULL. */
struct wp_lock_account *wp_ledger_find(uintptr_t lock);

/* Before an unlock: takes the debt, and returns a ticket for wp_ledger_blame. */
uint32_t wp_ledger_release(struct wp_lock_account *account, uint64_t now, struct wp_debt *debt);

/* After it: names the holder's counter. With 0, `debt` goes back to the account. */
void wp_ledger_blame(struct wp_store *store, struct wp_lock_account *account, uint32_t ticket,
                     wp_handle counter, struct wp_debt debt);
