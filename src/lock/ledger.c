#include "lock/ledger.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/pages.h"

enum {
    SET_BITS = 8,
    WAYS = 4,
    LEASES = 8,
    CLAIM_ATTEMPTS = 64,
    TIME_BITS = 42,
    TIME_UNIT = 32,      /* nanoseconds, so the time wraps after 39 hours */
    CHANGING = 0x3fffff, /* as the weight: the account is passing to another lock */
};

#define TIME_MASK ((UINT64_C(1) << TIME_BITS) - 1)

struct atomic_debt {
    _Atomic uint64_t waits, time;
};

struct wp_lock_account {
    _Alignas(64) _Atomic uintptr_t lock;
    _Atomic uint64_t weight_and_time;
    struct atomic_debt owed;  /* by whoever unlocks next */
    struct atomic_debt late;  /* by whoever unlocked last */
    _Atomic wp_handle holder; /* the latter's counter, or an odd ticket while it unwinds */
    _Atomic uint32_t releases;
    _Atomic uint32_t leased;         /* how many of the slots are taken */
    _Atomic uint64_t leases[LEASES]; /* a weight and its end, packed as above */
    /* The latest liable reader: its counter or 0 while it unwinds, what it left to the others, and
     * what they have passed back. */
    _Atomic wp_handle liable;
    _Atomic uint64_t left_to_others, passed_back;
};

static struct wp_lock_account *accounts;

bool wp_ledger_reset(void) {
    void *pages = wp_pages_unforked(accounts, sizeof *accounts * WAYS << SET_BITS);
    if (pages)
        accounts = pages;
    return pages;
}

static struct wp_lock_account *set_of(uintptr_t lock) {
    return accounts + (lock * WP_HASH_MULTIPLIER >> (64 - SET_BITS)) * WAYS;
}

static uint32_t weight_of(uint64_t word) {
    return (uint32_t)(word >> TIME_BITS);
}

static void add(struct atomic_debt *to, struct wp_debt debt) {
    if (debt.waits)
        to->waits += debt.waits;
    if (debt.time)
        to->time += debt.time;
}

static struct wp_debt take(struct atomic_debt *from) {
    return (struct wp_debt){from->waits ? atomic_exchange(&from->waits, 0) : 0,
                            from->time ? atomic_exchange(&from->time, 0) : 0};
}

/* One attempt to change the weight and bring the time up to `now`. */
static bool try_advance(struct wp_lock_account *account, uint64_t *word, int32_t by, uint64_t now) {
    uint64_t then = *word & TIME_MASK, elapsed = (now / TIME_UNIT - then) & TIME_MASK;
    uint32_t weight = weight_of(*word);
    /* Another thread may have read the clock after us, and come here first. */
    if (weight && (!now || elapsed > TIME_MASK - (UINT64_C(60000000000) / TIME_UNIT)))
        elapsed = 0;
    uint64_t fresh =
        (uint64_t)(weight + (uint32_t)by) << TIME_BITS | ((then + elapsed) & TIME_MASK);
    if (!atomic_compare_exchange_strong(&account->weight_and_time, word, fresh))
        return false;
    if (then)
        add(&account->owed, (struct wp_debt){0, weight * elapsed * TIME_UNIT});
    return true;
}

static void advance(struct wp_lock_account *account, int32_t by, uint64_t now) {
    uint64_t word = account->weight_and_time;
    /* The weight is less than `by` takes only if the table was reset, by a fork from a handler. */
    while (weight_of(word) != CHANGING && (int32_t)weight_of(word) + by >= 0 &&
           !try_advance(account, &word, by, now)) {
    }
}

static void expire_leases(struct wp_lock_account *account, uint64_t now) {
    for (_Atomic uint64_t *slot = account->leases;
         now && account->leased && slot < account->leases + LEASES; slot++) {
        uint64_t terms = *slot, overdue = (now / TIME_UNIT - terms) & TIME_MASK;
        if (terms && overdue < TIME_MASK / 2 && atomic_compare_exchange_strong(slot, &terms, 0)) {
            account->leased--;
            advance(account, -(int32_t)weight_of(terms), now - overdue * TIME_UNIT);
        }
    }
}

struct wp_lease wp_ledger_lease(struct wp_lock_account *account, uint32_t weight, uint64_t until) {
    uint64_t terms = (uint64_t)(weight - 1) << TIME_BITS | (until / TIME_UNIT & TIME_MASK);
    account->leased++;
    for (_Atomic uint64_t *slot = account->leases; slot < account->leases + LEASES; slot++) {
        uint64_t empty = 0;
        if (!*slot && atomic_compare_exchange_strong(slot, &empty, terms))
            return (struct wp_lease){slot, terms};
    }
    account->leased--;
    return (struct wp_lease){0};
}

uint32_t wp_ledger_end_lease(struct wp_lock_account *account, struct wp_lease lease,
                             uint32_t weight, uint64_t now) {
    expire_leases(account, now);
    if (!lease.slot)
        return weight;
    if (!atomic_compare_exchange_strong(lease.slot, &lease.terms, 0))
        return 1;
    account->leased--;
    return weight;
}

/* An account's word while it passes to `lock`. */
static uint64_t opening_for(uintptr_t lock) {
    return (uint64_t)CHANGING << TIME_BITS | (lock / sizeof(int) & TIME_MASK);
}

/* Any waiter for the lock may do this, so one that loses its core halfway keeps nobody out. Only
 * what was read during the change is replaced, so it does no harm when it comes back. */
static void finish_opening(struct wp_lock_account *account, uintptr_t lock, uint64_t now) {
    _Atomic uint64_t *debts[] = {&account->owed.waits,     &account->owed.time,
                                 &account->late.waits,     &account->late.time,
                                 &account->left_to_others, &account->passed_back};
    uint64_t old_debts[WP_COUNT(debts)], word = opening_for(lock);
    for (size_t i = 0; i < WP_COUNT(debts); i++)
        old_debts[i] = *debts[i];
    wp_handle old_holder = account->holder;
    uintptr_t old_lock = account->lock;
    if (account->weight_and_time != word)
        return;
    for (size_t i = 0; i < WP_COUNT(debts); i++)
        atomic_compare_exchange_strong(debts[i], &old_debts[i], 0);
    atomic_compare_exchange_strong(&account->holder, &old_holder, 0);
    atomic_compare_exchange_strong(&account->lock, &old_lock, lock);
    atomic_compare_exchange_strong(&account->weight_and_time, &word,
                                   (now / TIME_UNIT & TIME_MASK) ?: 1);
}

/* Gives `lock` the set's idle account that was used longest ago. Threads that race here choose the
 * same one, so that a lock does not end up with two. */
static void open_account(struct wp_lock_account *set, uintptr_t lock, uint64_t now) {
    struct wp_lock_account *oldest = NULL;
    uint64_t oldest_word = 0;
    for (struct wp_lock_account *account = set; account < set + WAYS; account++) {
        uint64_t word = account->weight_and_time;
        if (word == opening_for(lock)) {
            finish_opening(account, lock, now);
            return;
        }
        if (weight_of(word) != CHANGING && account->lock == lock)
            return;
        if (!weight_of(word) && !(account->holder & 1) && (!oldest || word < oldest_word)) {
            oldest = account;
            oldest_word = word;
        }
    }
    if (oldest &&
        atomic_compare_exchange_strong(&oldest->weight_and_time, &oldest_word, opening_for(lock)))
        finish_opening(oldest, lock, now);
}

struct wp_lock_account *wp_ledger_join(uintptr_t lock, uint32_t weight, uint64_t now) {
    struct wp_lock_account *set = set_of(lock);
    for (unsigned attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        for (struct wp_lock_account *account = set; account < set + WAYS; account++) {
            if (account->lock == lock)
                expire_leases(account, now);
            /* The word first: it changes if the account does. */
            uint64_t word = account->weight_and_time;
            if (account->lock == lock && weight_of(word) + weight < CHANGING &&
                try_advance(account, &word, (int32_t)weight, now))
                return account;
        }
        open_account(set, lock, now);
    }
    return NULL;
}

static void pay_late(struct wp_store *store, struct wp_lock_account *account, wp_handle holder) {
    struct wp_debt debt = take(&account->late);
    wp_store_count(store, holder, debt.waits, debt.time);
}

static void pass_to_last_holder(struct wp_store *store, struct wp_lock_account *account,
                                struct wp_debt debt) {
    add(&account->late, debt);
    wp_handle holder = account->holder;
    if (holder && !(holder & 1))
        pay_late(store, account, holder);
}

void wp_ledger_leave(struct wp_store *store, struct wp_lock_account *account, uint32_t weight,
                     uint64_t now, uint64_t waits, bool acquired) {
    /* The weight goes last: it keeps the account this lock's. */
    advance(account, 0, now);
    add(&account->owed, (struct wp_debt){waits, 0});
    if (acquired && account->left_to_others) { /* the last reader took itself for one of several */
        struct wp_debt rest = take(&account->owed);
        rest.time -= wp_ledger_pass_back(store, account, rest.time);
        add(&account->owed, rest);
    }
    if (acquired && account->holder)
        pass_to_last_holder(store, account, take(&account->owed));
    advance(account, -(int32_t)weight, now);
}

bool wp_ledger_add_time(struct wp_store *store, uintptr_t lock, uint64_t time, bool acquired) {
    uint64_t now = wp_now();
    struct wp_lock_account *account = wp_ledger_join(lock, 1, now);
    if (!account)
        return false;
    bool has_holder = !acquired || account->holder;
    if (has_holder)
        add(&account->owed, (struct wp_debt){0, time});
    wp_ledger_leave(store, account, 1, now, 0, acquired);
    return has_holder;
}

uint32_t wp_ledger_weight(const struct wp_lock_account *account) {
    return weight_of(account->weight_and_time);
}

uint32_t wp_ledger_releases(const struct wp_lock_account *account) {
    return account->releases;
}

struct wp_debt wp_ledger_write_off(struct wp_lock_account *account, uint64_t now) {
    expire_leases(account, now);
    advance(account, 0, now);
    return take(&account->owed);
}

struct wp_reader_share wp_ledger_take_share(struct wp_lock_account *account, uint64_t now,
                                            uint64_t most, uint32_t shares, uint64_t least) {
    if (most / shares < least)
        return (struct wp_reader_share){0};
    expire_leases(account, now);
    advance(account, 0, now);
    for (uint64_t owed = account->owed.time, share;
         (share = WP_MIN(owed, most) / shares) >= least;) {
        if (!atomic_compare_exchange_weak(&account->owed.time, &owed, owed - share))
            continue;
        if (owed <= most) {
            account->liable = 0;
            account->left_to_others = owed - share;
        }
        return (struct wp_reader_share){share, owed <= most};
    }
    return (struct wp_reader_share){0};
}

static void pay_passed_back(struct wp_store *store, struct wp_lock_account *account) {
    wp_handle liable = account->liable;
    if (liable && account->passed_back)
        wp_store_count(store, liable, 0, atomic_exchange(&account->passed_back, 0));
}

void wp_ledger_name_liable(struct wp_store *store, struct wp_lock_account *account,
                           wp_handle counter) {
    account->liable = counter;
    pay_passed_back(store, account);
}

uint64_t wp_ledger_pass_back(struct wp_store *store, struct wp_lock_account *account,
                             uint64_t time) {
    if (!account->left_to_others)
        return 0;
    uint64_t left = atomic_exchange(&account->left_to_others, 0);
    account->passed_back += WP_MIN(time, left);
    pay_passed_back(store, account);
    return WP_MIN(time, left);
}

struct wp_lock_account *wp_ledger_find(uintptr_t lock) {
    struct wp_lock_account *set = set_of(lock);
    for (struct wp_lock_account *account = set; account < set + WAYS; account++)
        if (atomic_load_explicit(&account->lock, memory_order_relaxed) == lock &&
            (weight_of(account->weight_and_time) || account->owed.waits))
            return account;
    return NULL;
}

uint32_t wp_ledger_release(struct wp_lock_account *account, uint64_t now, struct wp_debt *debt) {
    uint32_t ticket = ++account->releases * 2 + 1;
    account->holder = ticket;
    *debt = wp_ledger_write_off(account, now);
    return ticket;
}

void wp_ledger_blame(struct wp_store *store, struct wp_lock_account *account, uint32_t ticket,
                     wp_handle counter, struct wp_debt debt) {
    if (!counter)
        add(&account->owed, debt);
    /* A later holder may have taken over; what came late then goes to that one. */
    wp_handle held = ticket;
    if (atomic_compare_exchange_strong(&account->holder, &held, counter) && counter)
        pay_late(store, account, counter);
}
