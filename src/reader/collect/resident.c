#include "reader/collect/resident.h"

#include <float.h>
#include <string.h>

#include "base/clock.h"
#include "pprof/vocabulary.h"
#include "reader/collect/store_counters.h"
#include "reader/collect/store_stacks.h"
#include "reader/resident/account.h"
#include "reader/resident/sizes.h"

#define LONGEST_READ WP_SECOND
#define FIRST_FINE_WORK (20 * WP_MILLISECOND)

enum {
    STEP_PERCENT = 10,
    FINE_STEP_PERCENT = 2,
    RESTS_FOR_EACH_ACCOUNT = 4,
    RESTS_FOR_EACH_FINE_ACCOUNT = 500,
    RESTS_FOR_EACH_RENEWAL = 5000,
    LEAST_STEP = 1 << 20
};

struct taking {
    struct wp_store_reader *reader;
    struct wp_page_account account;
};

static void keep_share(const struct wp_page_owner *owner, void *context) {
    struct taking *taking = context;
    struct wp_store_reader *reader = taking->reader;
    struct wp_page_share share = {.variance = (float)WP_MIN(owner->variance, (double)FLT_MAX),
                                  .kind = owner->kind,
                                  .bytes = wp_whole(owner->bytes)};
    const struct wp_read_counter *counter =
        owner->frame ? NULL : wp_store_counters_find_or_overflow(reader, owner->counter);
    if (!counter && !owner->frame) { /* it is newer than the refresh */
        wp_store_counters_read(reader, owner->counter);
        counter = wp_store_counters_find(reader, owner->counter);
    }
    if (counter)
        share.sample = counter->sample;
    if (counter || wp_store_stacks_named(reader->totals, reader, NULL,
                                         owner->frame ?: WP_FRAME_UNKNOWN, &share.sample))
        reader->totals->all->failed |= !wp_vec_push(&taking->account.shares, share);
}

static int by_owner(const void *left, const void *right) {
    const struct wp_page_share *a = left, *b = right;
    return a->sample != b->sample ? (a->sample > b->sample) - (a->sample < b->sample)
                                  : strcmp(a->kind, b->kind);
}

static void add_up(struct wp_page_account *account) {
    struct wp_page_share *shares = account->shares.items;
    size_t kept = 0;
    if (!account->shares.count)
        return;
    qsort(shares, account->shares.count, sizeof *shares, by_owner);
    for (size_t i = 0; i < account->shares.count; i++) {
        if (kept && !by_owner(&shares[kept - 1], &shares[i])) {
            shares[kept - 1].bytes =
                wp_bounded((uint64_t)(shares[kept - 1].bytes + shares[i].bytes));
            shares[kept - 1].variance += shares[i].variance;
        } else {
            shares[kept++] = shares[i];
        }
    }
    account->shares.items = realloc(shares, kept * sizeof *shares) ?: shares;
    account->shares.count = account->shares.capacity = kept;
}

/* The store is unfolded. */
static struct wp_page_account take(struct wp_store_reader *reader, struct wp_counted_pages *counted,
                                   bool is_in_haste) {
    struct taking taking = {reader, {.pid = reader->pid}};
    struct wp_accounting accounting = {.pid = reader->pid,
                                       .snapshot = &reader->snapshot,
                                       .counted = counted,
                                       .is_in_haste = is_in_haste,
                                       .take = keep_share,
                                       .context = &taking};
    struct wp_page_account *account = &taking.account;
    account->problem = wp_account_take(&accounting);
    account->lacks_mappings = reader->snapshot.store->range_table.is_short;
    account->total = accounting.total;
    account->taken_at = wp_now();
    uint64_t peak = wp_resident_peak(reader->pid);
    account->peak = reader->largest_size =
        WP_MAX(WP_MAX(peak, account->total), reader->largest_size);
    add_up(account);
    wp_store_reader_forget_names(reader);
    return *account;
}

static bool is_recorded(const struct wp_store_reader *reader) {
    const struct wp_store *store = reader->snapshot.store;
    return (store->types_running & WICK_RESIDENT_SPACE) && store->ending != WP_EXECUTING;
}

static uint64_t grown(uint64_t size, unsigned percent) {
    return size + WP_MAX(size / 100 * percent, size ? (uint64_t)LEAST_STEP / 4 : 0);
}

static uint64_t bytes_in_use(const struct wp_page_account *account) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < account->shares.count; i++)
        if (strcmp(account->shares.items[i].kind, WP_KIND_ALLOCATOR) != 0)
            bytes += (uint64_t)account->shares.items[i].bytes;
    return bytes;
}

static bool is_nearer_to_peak(const struct wp_store_reader *reader,
                              const struct wp_page_account *account) {
    const struct wp_page_account *kept = &reader->largest;
    if (grown(account->total, FINE_STEP_PERCENT) < reader->largest_account || !account->total)
        return false;
    /* Many programs free all that they have as they end, and the allocator keeps the pages. */
    return reader->snapshot.store->ending == WP_RUNNING ||
           account->total > grown(kept->total, 2 * STEP_PERCENT) ||
           grown(bytes_in_use(account), STEP_PERCENT) > bytes_in_use(kept);
}

/* Returns the CPU time that it took. */
static uint64_t keep_if_largest(struct wp_store_reader *reader) {
    uint64_t start = wp_now(), used = wp_cpu_clock(CLOCK_THREAD_CPUTIME_ID);
    if (!wp_store_reader_unfold(reader))
        return 0;
    wp_store_reader_refresh(reader);
    struct wp_page_account account = take(reader, NULL, false);
    wp_store_reader_fold(reader);
    /* After an exec, the pages are another program's. */
    if (is_nearer_to_peak(reader, &account) && is_recorded(reader)) {
        free(reader->largest.shares.items);
        reader->largest = account;
        reader->largest_account = WP_MAX(reader->largest_account, account.total);
        reader->grew_during_account = account.total > grown(reader->size, FINE_STEP_PERCENT);
    } else {
        free(account.shares.items);
    }
    uint64_t cost = wp_cpu_clock(CLOCK_THREAD_CPUTIME_ID) - used;
    reader->next_account = start + cost * (1 + RESTS_FOR_EACH_ACCOUNT);
    reader->next_renewal = start + WP_MAX(cost * RESTS_FOR_EACH_RENEWAL, (uint64_t)WP_SECOND);
    return cost;
}

/* A server that grows in fits and starts pauses again and again. */
static bool can_afford_fine_step(const struct wp_store_reader *reader) {
    uint64_t now = wp_clock(CLOCK_REALTIME), age = now - WP_MIN(reader->start_time, now);
    return reader->fine_work <= FIRST_FINE_WORK + age / RESTS_FOR_EACH_FINE_ACCOUNT;
}

void wp_resident_watch(struct wp_store_reader *reader, bool is_last) {
    if (!is_recorded(reader))
        return;
    struct wp_resident_size parts = wp_resident_size(reader->pid);
    uint64_t size = parts.anonymous + parts.in_files, kept = reader->largest_account;
    if (!size || !is_recorded(reader))
        return;
    bool has_paused = size <= reader->size;
    reader->size = size;
    reader->seen_at = wp_now();
    reader->largest_size =
        WP_MAX(reader->largest_size, is_last ? wp_resident_peak(reader->pid) : size);
    bool is_fine = is_last || (has_paused && can_afford_fine_step(reader));
    uint64_t step = grown(kept, is_fine ? FINE_STEP_PERCENT : STEP_PERCENT);
    bool has_grown =
        size > step &&
        (is_last || (size > kept + LEAST_STEP && reader->seen_at >= reader->next_account));
    /* While it stays at its peak, the latest account says the most. Blocks that came during an
     * account look free in it, so that one is renewed early. */
    bool is_due = reader->grew_during_account ? is_last || reader->seen_at >= reader->next_account
                                              : !is_last && reader->seen_at >= reader->next_renewal;
    bool is_stale = is_due && kept && grown(size, FINE_STEP_PERCENT) >= kept;
    uint64_t cost = has_grown || is_stale ? keep_if_largest(reader) : 0;
    if (has_grown && size <= grown(kept, STEP_PERCENT))
        reader->fine_work += cost;
}

static void mark_as_last(const struct wp_store_reader *reader, struct wp_page_account *account) {
    const struct wp_store *store = reader->snapshot.store;
    uint64_t own_word = store->peak_at_end > store->peak_before ? store->peak_at_end : 0;
    account->peak = WP_MAX(WP_MAX(reader->largest_size, account->total), own_word);
    memcpy(account->last_title, reader->title, sizeof account->last_title);
    account->last = reader->size ?: account->total;
    account->before_end = reader->seen_at - WP_MIN(reader->seen_at, account->taken_at);
}

void wp_resident_leave(struct wp_store_reader *reader, struct wp_remains *remains) {
    struct wp_totals *totals = reader->totals;
    remains->account = reader->largest;
    reader->largest = (struct wp_page_account){0};
    mark_as_last(reader, &remains->account);
    remains->bytes = WP_MAX(remains->bytes, wp_bounded(remains->account.total));
    uint64_t kills = strcmp(remains->how, "SIGKILL") != 0 ? 0 : wp_kills_for_memory();
    if (kills > totals->kills_for_memory) {
        totals->kills_for_memory++;
        wp_profile_add_comment(totals->all,
                               WP_COMMENT_WARNING "The kernel killed %s for lack of memory.",
                               reader->program);
    }
}

static struct wp_page_account last_account(struct wp_store_reader *reader) {
    wp_resident_watch(reader, true);
    struct wp_page_account account = reader->largest;
    account.shares = (__typeof__(account.shares)){0};
    for (size_t i = 0; i < reader->largest.shares.count; i++)
        reader->totals->all->failed |=
            !wp_vec_push(&account.shares, reader->largest.shares.items[i]);
    mark_as_last(reader, &account);
    return account;
}

static bool is_chosen(const struct wp_store_reader *reader, struct wp_process_choice choice) {
    return is_recorded(reader) &&
           (!choice.includes || choice.includes(reader->pid, choice.context));
}

void wp_resident_begin_read(struct wp_totals *totals, struct wp_process_choice choice,
                            bool is_last) {
    size_t chosen = 0;
    for (size_t i = 0; i < totals->readers.count; i++)
        chosen += is_chosen(totals->readers.items[i], choice);
    struct wp_counted_pages counted = {0};
    uint64_t start = wp_now();
    for (size_t i = 0; i < totals->readers.count; i++) {
        struct wp_store_reader *reader = totals->readers.items[i];
        struct wp_page_account account = {0};
        if (!is_chosen(reader, choice))
            continue;
        if (is_last && chosen == 1 && reader->snapshot.store->ending == WP_EXITING) {
            account = last_account(reader);
        } else if (wp_store_reader_unfold(reader)) {
            account = take(reader, chosen > 1 ? &counted : NULL, wp_now() - start > LONGEST_READ);
            wp_store_reader_fold(reader);
        }
        if (!wp_vec_push(&totals->accounts, account)) {
            free(account.shares.items);
            totals->all->failed = true;
        }
    }
    wp_counted_pages_free(&counted);
}

void wp_resident_end_read(struct wp_totals *totals) {
    for (; totals->accounts.count; totals->accounts.count--)
        free(totals->accounts.items[totals->accounts.count - 1].shares.items);
}
