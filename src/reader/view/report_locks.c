/* The section for contended locks, and then idle waits. */
#include <string.h>

#include "reader/view/report.h"

#include "pprof/vocabulary.h"
#include "reader/analysis/locks.h"
#include "reader/view/json.h"
#include "reader/view/sections.h"

/* A lock takes three lines, so the next one comes this many ranks later. */
enum { LOCK_RANKS = 3, COUNT_CELL = 8, KIND_CELL = 10 };
enum { LEFT_CELLS = WP_AMOUNT_CELL + WP_SHARE_CELL + COUNT_CELL };

static void put_title(struct wp_page *page, const struct wp_locks *locks, struct wp_cost sum) {
    if (locks->has_time)
        wp_page_put(page, WP_BOLD, "  %s", wp_amount((double)sum.nanoseconds, WP_NANOSECONDS).text);
    if (locks->has_count)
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

static void put_parties(struct wp_page *page, const struct wp_stacks *stacks,
                        const struct wp_lock *lock, size_t rank) {
    static const char *const roles[WP_ROLE_COUNT] = {"held by", "waiter", "at"};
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
    }
}

static struct wp_cost sum_of(const struct wp_lock *first, size_t count) {
    struct wp_cost sum = {0};
    for (size_t i = 0; i < count; i++)
        wp_cost_add(&sum, first[i].cost);
    return sum;
}

static void put_contention(struct wp_page *page, const struct wp_stacks *stacks,
                           const struct wp_locks *locks) {
    size_t count = locks->contended_count;
    wp_page_section(page, 0, "Lock contention");
    if (!count) {
        wp_page_put(page, WP_PLAIN, "  none");
        wp_page_put(page, WP_DIM, " in the waits that have ended");
        return;
    }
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

static void put_idle(struct wp_page *page, const struct wp_stacks *stacks,
                     const struct wp_locks *locks) {
    size_t count = locks->list.count - locks->contended_count;
    if (!count)
        return;
    const struct wp_lock *first = locks->list.items + locks->contended_count;
    struct wp_cost sum = sum_of(first, count);
    wp_page_section(page, 0, "Other waits");
    put_title(page, locks, sum);
    wp_page_put(page, WP_DIM, ", often just idle threads");
    if (!locks->contended_count)
        put_heads(page, 1, "waiter");
    for (size_t i = 0; i < count; i++) {
        if (wp_page_omits(page, i, wp_cost_weight(locks, first[i].cost),
                          wp_cost_weight(locks, sum)))
            break;
        wp_page_line(page, i * 2);
        put_cost(page, locks, &first[i], sum);
        if (*first[i].kind)
            wp_page_put(page, WP_DIM, "%-*.*s", KIND_CELL, KIND_CELL - 1, first[i].kind);
        wp_page_site(page, stacks, first[i].parties->site);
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
    static const char *const roles[WP_ROLE_COUNT] = {"holders", "waiters", "sites"};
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
