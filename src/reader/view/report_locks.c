/* The section for contended locks, and then idle waits. */
#include <string.h>

#include "reader/view/report.h"

#include "pprof/vocabulary.h"
#include "reader/analysis/deadlocks.h"
#include "reader/analysis/locks.h"
#include "reader/analysis/states.h"
#include "reader/analysis/wrappers.h"
#include "reader/view/json.h"
#include "reader/view/sections.h"

/* A lock takes three lines, so the next one comes this many ranks later. */
enum { LOCK_RANKS = 3, COUNT_CELL = 8, KIND_CELL = 10, SMALL_SCREEN = 30 };
enum { LEFT_CELLS = WP_AMOUNT_CELL + WP_SHARE_CELL + COUNT_CELL };

static void put_title(struct wp_page *page, const struct wp_locks *locks, struct wp_cost sum) {
    if (locks->has_time)
        wp_page_put(page, WP_BOLD, "  %s", wp_amount((double)sum.nanoseconds, WP_NANOSECONDS).text);
    /* A range can have part of a wait, and round its count to nothing. */
    if (locks->has_count && (sum.count || !locks->has_time))
        wp_page_put(page, WP_PLAIN, "%s%s wait%s", locks->has_time ? " in " : "  ",
                    wp_amount((double)sum.count, WP_COUNTS).text, sum.count == 1 ? "" : "s");
}

static void put_heads(struct wp_page *page, size_t rank, const char *last) {
    wp_page_line(page, rank);
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, "waited");
    wp_page_cell(page, WP_DIM, WP_SHARE_CELL, "%");
    wp_page_cell(page, WP_DIM, COUNT_CELL, "waits");
    wp_page_put(page, WP_DIM, "  %s", last);
}

static void put_cost(struct wp_page *page, const struct wp_locks *locks, const struct wp_lock *lock,
                     struct wp_cost sum) {
    double weight = wp_cost_weight(locks, lock->cost), whole = wp_cost_weight(locks, sum);
    wp_page_cell(page, lock->contended ? WP_BOLD : WP_PLAIN, WP_AMOUNT_CELL,
                 locks->has_time ? wp_amount(weight, WP_NANOSECONDS).text : "-");
    wp_page_cell(page, lock->contended ? wp_share_style(weight, whole) : WP_PLAIN, WP_SHARE_CELL,
                 wp_percent(weight, whole).text);
    wp_page_cell(page, WP_PLAIN, COUNT_CELL,
                 lock->cost.count ? wp_amount((double)lock->cost.count, WP_COUNTS).text : "-");
    wp_page_put(page, WP_PLAIN, "  ");
}

/* A lock guard of the program's own is every holder and every waiter. */
static void put_guard_callers(struct wp_page *page, struct wp_stacks *stacks,
                              const struct wp_lock *lock, const struct wp_wait *party,
                              size_t rank) {
    enum wp_type type = party->role == WP_ROLE_HOLDER ? WP_MUTEX_DURATION : WP_BLOCK_DURATION;
    int column = wp_profile_find_column(stacks->profile, wp_type_info[type].name);
    if (column < 0 || party->cost.nanoseconds != lock->by_role[party->role].nanoseconds)
        return;
    struct wp_measure measure = wp_measure_of(stacks->profile, (size_t)column);
    struct wp_label_groups locks;
    wp_label_groups_divide(&locks, stacks, &measure, WP_LABEL_LOCK);
    for (size_t i = 0; i < locks.list.count; i++)
        if (!strcmp(locks.list.items[i].name, lock->name))
            wp_put_helper_callers(page, stacks, &measure, &locks.list.items[i], party->site,
                                  party->cost.nanoseconds, LEFT_CELLS + 2, rank);
    wp_label_groups_free(&locks);
}

static void put_parties(struct wp_page *page, struct wp_stacks *stacks, const struct wp_lock *lock,
                        size_t rank) {
    static const char *const roles[WP_ROLE_COUNT] = {"held by", "waiter", "at", "woken by"};
    size_t position = 0;
    for (size_t i = 0; i < lock->party_count; i++) {
        const struct wp_wait *party = &lock->parties[i];
        position = i && party[-1].role == party->role ? position + 1 : 0;
        double part = (double)party->cost.nanoseconds;
        double whole = (double)lock->by_role[party->role].nanoseconds;
        if (whole == 0) {
            part = (double)party->cost.count;
            whole = (double)lock->by_role[party->role].count;
        }
        if (position >= page->rows || (position && !page->fixed_rows && part < whole / 20))
            continue;
        wp_page_line(page, rank + position * 2);
        wp_page_cell(page, WP_DIM, LEFT_CELLS - 6, position ? "" : roles[party->role]);
        wp_page_cell(page, WP_PLAIN, 6, wp_percent(part, whole).text);
        wp_page_put(page, WP_PLAIN, "    ");
        wp_page_site(page, stacks, party->site);
        if (!rank && !position) /* only the first lock */
            put_guard_callers(page, stacks, lock, party, rank + 1);
    }
}

static struct wp_cost sum_of(const struct wp_lock *first, size_t count) {
    struct wp_cost sum = {0};
    for (size_t i = 0; i < count; i++)
        wp_cost_add(&sum, first[i].cost);
    return sum;
}

/* The time that threads slept on futexes where no hook timed them, as in libgomp's locks. */
static int64_t untimed_sleep(struct wp_stacks *stacks) {
    int wall = wp_profile_find_column(stacks->profile, wp_type_info[WP_WALL].name);
    if (wall < 0 || !wp_profile_find_string(stacks->profile, WP_UNTIMED))
        return 0;
    struct wp_states states;
    struct wp_measure measure = wp_measure_of(stacks->profile, (size_t)wall);
    int64_t sum = 0;
    wp_states_find_all(&states, stacks, &measure);
    for (size_t i = 0; i < states.list.count; i++)
        if (!states.list.items[i].is_idle && !strcmp(states.list.items[i].doing, WP_UNTIMED))
            wp_add(&sum, states.list.items[i].value);
    wp_states_free(&states);
    return sum;
}

static bool has_openmp(const struct wp_profile *profile) {
    for (size_t i = 1; i < profile->mappings.count; i++)
        if (strstr(wp_profile_string(profile, profile->mappings.items[i].file), "/libgomp"))
            return true;
    return false;
}

static bool has_open_lock_wait(struct wp_stacks *stacks) {
    struct wp_deadlocks found;
    wp_deadlocks_find(&found, stacks);
    bool has_one = found.deadlocked || (found.waiters.count && found.waiters.items->is_for_lock);
    wp_deadlocks_free(&found);
    return has_one;
}

/* "None" takes room only where locks are the question. */
static void put_none(struct wp_page *page, struct wp_stacks *stacks) {
    const struct wp_profile *profile = stacks->profile;
    struct wp_measure measures[WP_MAX_COLUMNS];
    int64_t untimed = untimed_sleep(stacks);
    bool is_notable = untimed > WP_MAX(profile->duration_nanos / 20, 0);
    bool is_asked = wp_measures_list(profile, measures) && wp_measure_is_wait(measures) &&
                    !has_open_lock_wait(stacks);
    if (!is_notable && !has_openmp(profile) && !is_asked)
        return;
    wp_page_section(page, 0, "Lock contention");
    if (is_notable)
        wp_page_put(page, WP_PLAIN, "  unknown: %s of futex sleeps could not be timed. See Asleep.",
                    wp_amount((double)untimed, WP_NANOSECONDS).text);
    else if (has_openmp(profile))
        wp_page_put(page, WP_PLAIN,
                    "  unknown: libgomp's locks spin under CPU, and sleep under wall.");
    else
        wp_page_put(page, WP_PLAIN, "  none");
}

static void put_wakers(struct wp_page *page, struct wp_stacks *stacks, const struct wp_lock *lock,
                       size_t rank) {
    enum { MOST_WAKERS = 3, SLIGHT_PART = 10 };
    double whole = (double)WP_MAX(lock->cost.nanoseconds, lock->by_role[WP_ROLE_WAKER].nanoseconds);
    for (size_t i = 0, position = 0; i < lock->party_count && position < MOST_WAKERS; i++) {
        const struct wp_wait *party = &lock->parties[i];
        if (party->role != WP_ROLE_WAKER || (double)party->cost.nanoseconds < whole / SLIGHT_PART)
            continue;
        wp_page_line(page, rank + 2 * position);
        wp_page_cell(page, WP_DIM, LEFT_CELLS, position++ ? "" : "woken by");
        wp_page_put(page, WP_PLAIN, "  %-*s", KIND_CELL,
                    wp_percent((double)party->cost.nanoseconds, whole).text);
        wp_page_stack(page, stacks, party->sample, WP_TRAIT_LOCK_WRAPPER);
    }
}

static void put_contention(struct wp_page *page, struct wp_stacks *stacks,
                           const struct wp_locks *locks) {
    size_t count = locks->contended_count;
    if (!count) {
        put_none(page, stacks);
        return;
    }
    wp_page_section(page, 0, "Lock contention");
    struct wp_cost sum = sum_of(locks->list.items, count);
    put_title(page, locks, sum);
    bool has_folded = false;
    for (size_t i = 0; i < count; i++)
        has_folded |= !strcmp(locks->list.items[i].name, WP_OTHER);
    if (*locks->list.items[0].name)
        wp_page_put(page, WP_PLAIN, " on %s%zu lock%s", has_folded ? "at least " : "", count,
                    count == 1 ? "" : "s");
    put_heads(page, 1, "lock");
    for (size_t i = 0; i < count; i++) {
        const struct wp_lock *lock = &locks->list.items[i];
        if (wp_page_omits(page, i, wp_cost_weight(locks, lock->cost), wp_cost_weight(locks, sum)))
            break;
        wp_page_line(page, i * LOCK_RANKS);
        put_cost(page, locks, lock, sum);
        if (*lock->name)
            wp_page_name(page, WP_BOLD, lock->name, page->screen.width - page->column - KIND_CELL);
        else
            wp_page_put(page, WP_DIM, "not named in the profile");
        if (*lock->kind)
            wp_page_put(page, WP_DIM, " (%s)", lock->kind);
        put_parties(page, stacks, lock, i * LOCK_RANKS);
    }
}

static void put_idle(struct wp_page *page, struct wp_stacks *stacks, const struct wp_locks *locks) {
    size_t count = locks->list.count - locks->contended_count;
    if (!count)
        return;
    const struct wp_lock *first = locks->list.items + locks->contended_count;
    struct wp_cost sum = sum_of(first, count);
    /* A small screen has no room for contention, sleeps and these too. */
    size_t rank = locks->contended_count && page->screen.height < SMALL_SCREEN &&
                  wp_profile_find_column(stacks->profile, wp_type_info[WP_WALL].name) >= 0;
    wp_page_section(page, rank, "Other waits");
    put_title(page, locks, sum);
    wp_page_put(page, WP_DIM, ", often just idle threads");
    if (!locks->contended_count)
        put_heads(page, 1, "waiter");
    for (size_t i = 0; i < count; i++) {
        if (wp_page_omits(page, i, wp_cost_weight(locks, first[i].cost),
                          wp_cost_weight(locks, sum)))
            break;
        wp_page_line(page, rank + i * 2);
        put_cost(page, locks, &first[i], sum);
        if (*first[i].kind)
            wp_page_put(page, WP_DIM, "%-*.*s", KIND_CELL, KIND_CELL - 1, first[i].kind);
        wp_page_stack(page, stacks, first[i].parties->sample, WP_TRAIT_LOCK_WRAPPER);
        put_wakers(page, stacks, &first[i], i * 2 + 1);
    }
}

static void put_tables(struct wp_page *page, struct wp_stacks *stacks) {
    struct wp_locks locks;
    wp_locks_find(&locks, stacks);
    put_contention(page, stacks, &locks);
    put_idle(page, stacks, &locks);
    wp_locks_free(&locks);
}

static bool put_text(struct wp_page *page, struct wp_stacks *stacks,
                     const struct wp_options *options, const struct wp_measure *measure) {
    (void)options, (void)measure;
    put_tables(page, stacks);
    return true;
}

static void put_json_cost(struct wp_buffer *out, const struct wp_locks *locks,
                          struct wp_cost cost) {
    if (locks->has_time)
        wp_json_integer(out, "wait_nanos", cost.nanoseconds);
    if (locks->has_count)
        wp_json_integer(out, "count", cost.count);
}

static void put_json_locks(struct wp_buffer *out, struct wp_stacks *stacks,
                           const struct wp_locks *locks, const char *key, size_t first,
                           size_t count, size_t rows) {
    static const char *const roles[WP_ROLE_COUNT] = {"holders", "waiters", "sites", "wakers"};
    wp_json_array(out, key);
    for (size_t i = 0; i < WP_MIN(count, rows); i++) {
        const struct wp_lock *lock = &locks->list.items[first + i];
        wp_json_element(out);
        wp_json_text(out, "lock", lock->name);
        wp_json_text(out, "kind", lock->kind);
        put_json_cost(out, locks, lock->cost);
        size_t at = 0;
        for (enum wp_role role = 0; role < WP_ROLE_COUNT; role++) {
            wp_json_array(out, roles[role]);
            for (; at < lock->party_count && lock->parties[at].role == role; at++) {
                wp_json_element(out);
                wp_json_site(out, stacks, lock->parties[at].site);
                put_json_cost(out, locks, lock->parties[at].cost);
                if (lock->by_role[WP_ROLE_WAKER].nanoseconds)
                    wp_json_stack(out, stacks, lock->parties[at].sample);
                wp_buffer_putc(out, '}');
            }
            wp_buffer_putc(out, ']');
        }
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
}

static void put_json(struct wp_buffer *out, struct wp_stacks *stacks, size_t rows) {
    struct wp_locks locks;
    wp_locks_find(&locks, stacks);
    put_json_locks(out, stacks, &locks, "locks", 0, locks.contended_count, rows);
    put_json_locks(out, stacks, &locks, "other_waits", locks.contended_count,
                   locks.list.count - locks.contended_count, rows);
    wp_locks_free(&locks);
}

const struct wp_section wp_locks_section = {wp_measure_is_wait, put_text, .json_whole = put_json,
                                            .covers_all = true};
