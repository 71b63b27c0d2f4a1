/* The sections for deadlocks, and for other waits that have not ended. */
#include <string.h>

#include "reader/analysis/deadlocks.h"
#include "reader/analysis/wrappers.h"
#include "reader/view/json.h"
#include "reader/view/report.h"
#include "reader/view/sections.h"

static void put_thread(struct wp_page *page, const char *name, const char *tid) {
    wp_page_put(page, WP_PLAIN, "%s %s", *name ? name : "thread", tid);
}

static void put_wish(struct wp_page *page, const struct wp_waiter *waiter) {
    bool joins = !strcmp(waiter->kind, "join");
    wp_page_put(page, WP_PLAIN, joins ? " joins " : " wants ");
    if (!joins) {
        wp_page_name(page, WP_BOLD, *waiter->lock ? waiter->lock : "a lock",
                     page->screen.width / 3);
        wp_page_put(page, WP_PLAIN, "%s", *waiter->holder_tid ? ", held by " : "");
    }
    if (!strcmp(waiter->holder_tid, waiter->tid))
        wp_page_put(page, WP_PLAIN, "itself");
    else if (*waiter->holder_tid)
        put_thread(page, waiter->holder, waiter->holder_tid);
}

static void put_waiter(struct wp_page *page, struct wp_stacks *stacks,
                       const struct wp_waiter *waiter, size_t others, size_t rank) {
    wp_page_line(page, rank);
    wp_page_cell(page, WP_BOLD, WP_AMOUNT_CELL,
                 wp_amount((double)waiter->waited, WP_NANOSECONDS).text);
    wp_page_put(page, WP_PLAIN, "  ");
    put_thread(page, waiter->thread, waiter->tid);
    if (others)
        wp_page_put(page, WP_PLAIN, ", like %zu more,", others);
    put_wish(page, waiter);
    wp_page_line(page, rank);
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL + 4, "in ");
    wp_page_put(page, WP_PLAIN, " ");
    wp_page_stack(page, stacks, waiter->sample, WP_TRAIT_LOCK_WRAPPER);
}

static void put_title(struct wp_page *page, const struct wp_deadlock *deadlock, size_t rank) {
    wp_page_section(page, rank, "Deadlock");
    if (deadlock->kind == WP_DEADLOCK_CYCLE)
        wp_page_put(page, WP_HOT, "  %zu threads wait for each other", deadlock->count);
    else
        wp_page_put(page, WP_HOT, "  a thread waits for a lock %s",
                    deadlock->kind == WP_DEADLOCK_RELOCK ? "that it holds itself"
                                                         : "whose holder has exited");
    wp_page_put(page, WP_DIM, ", in process %s", deadlock->waiters->pid);
}

/* Such as all who wait for one exited holder, or the same fault in each process of a pool. */
static bool are_alike(const struct wp_waiter *a, const struct wp_waiter *b) {
    return a->site == b->site && a->lock == b->lock && a->kind == b->kind;
}

bool wp_put_deadlocks(struct wp_page *page, struct wp_stacks *stacks) {
    enum { ALWAYS_SHOWN = 4 };
    struct wp_deadlocks found;
    wp_deadlocks_find(&found, stacks);
    size_t shown = 0, left_out = 0;
    for (size_t i = 0; i < found.list.count; i++) {
        const struct wp_deadlock *deadlock = &found.list.items[i];
        bool repeats = false;
        for (size_t j = 0; j < WP_MIN(i, (size_t)ALWAYS_SHOWN) && !page->fixed_rows; j++)
            repeats |= are_alike(deadlock->waiters, found.list.items[j].waiters);
        /* Two lines each, in at most half of the screen. */
        size_t room =
            page->fixed_rows ? SIZE_MAX : WP_MAX(page->screen.height / 4, (size_t)ALWAYS_SHOWN);
        size_t count = repeats ? 0 : WP_MIN(deadlock->count, room - WP_MIN(room, shown));
        if (count)
            put_title(page, deadlock, 0);
        for (size_t j = 0; j < count; j++)
            put_waiter(page, stacks, &deadlock->waiters[j], 0, 0);
        shown += count + !!count;
        left_out += deadlock->count - count;
    }
    if (left_out) {
        wp_page_line(page, 0);
        wp_page_put(page, WP_DIM, "%*s  and %zu more thread%s; -n 10 shows all", WP_AMOUNT_CELL, "",
                    left_out, left_out == 1 ? "" : "s");
    }
    wp_deadlocks_free(&found);
    return shown;
}

static void put_holder(struct wp_page *page, struct wp_stacks *stacks,
                       const struct wp_deadlocks *found, const struct wp_waiter *waiter,
                       size_t rank) {
    for (size_t i = 0; i < found->deadlocked; i++)
        if (found->waiters.items[i].tid == waiter->holder_tid)
            return;
    int64_t sample = wp_holder_sample(stacks->profile, waiter);
    if (sample < 0)
        return;
    wp_page_line(page, rank);
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL + 4, "holder in ");
    wp_page_put(page, WP_PLAIN, " ");
    wp_page_stack(page, stacks, (size_t)sample, WP_TRAIT_LOCK_WRAPPER);
}

static bool put_text(struct wp_page *page, struct wp_stacks *stacks,
                     const struct wp_options *options, const struct wp_measure *measure) {
    (void)options;
    struct wp_deadlocks found;
    wp_deadlocks_find(&found, stacks);
    size_t count = found.stuck, rows = 0;
    const struct wp_waiter *first = count ? found.waiters.items + found.deadlocked : NULL;
    if (count) {
        wp_page_section(page, 0, measure->title);
        wp_page_put(page, WP_PLAIN, "  %zu thread%s, for a lock", count, count == 1 ? "" : "s");
    }
    for (size_t i = 0; i < count && rows < page->rows; i++) {
        size_t earlier = 0, later = 0;
        for (size_t j = 0; j < count && !earlier; j++)
            *(j < i ? &earlier : &later) += j != i && are_alike(&first[i], &first[j]);
        if (earlier)
            continue;
        put_waiter(page, stacks, &first[i], later, 3 * rows);
        put_holder(page, stacks, &found, &first[i], 3 * rows++ + 1);
    }
    wp_deadlocks_free(&found);
    return !wp_measure_is_aside(stacks->profile, measure);
}

static void put_json_waiter(struct wp_buffer *out, struct wp_stacks *stacks,
                            const struct wp_waiter *waiter) {
    wp_json_element(out);
    wp_json_text(out, "pid", waiter->pid);
    wp_json_text(out, "tid", waiter->tid);
    wp_json_text(out, "thread", waiter->thread);
    wp_json_text(out, "kind", waiter->kind);
    wp_json_text(out, "lock", waiter->lock);
    wp_json_text(out, "holder_tid", waiter->holder_tid);
    wp_json_text(out, "holder", waiter->holder);
    wp_json_integer(out, "wait_nanos", waiter->waited);
    wp_json_site(out, stacks, waiter->site);
    wp_json_stack(out, stacks, waiter->sample);
    wp_buffer_putc(out, '}');
}

static void put_json(struct wp_buffer *out, struct wp_stacks *stacks, size_t rows) {
    static const char *const kinds[] = {[WP_DEADLOCK_CYCLE] = "cycle",
                                        [WP_DEADLOCK_RELOCK] = "relock",
                                        [WP_DEADLOCK_HOLDER_EXITED] = "holder_exited"};
    struct wp_deadlocks found;
    wp_deadlocks_find(&found, stacks);
    wp_json_array(out, "deadlocks");
    for (size_t i = 0; i < WP_MIN(found.list.count, rows); i++) {
        const struct wp_deadlock *deadlock = &found.list.items[i];
        wp_json_element(out);
        wp_json_text(out, "kind", kinds[deadlock->kind]);
        wp_json_array(out, "threads");
        for (size_t j = 0; j < deadlock->count; j++)
            put_json_waiter(out, stacks, &deadlock->waiters[j]);
        wp_buffer_puts(out, "]}");
    }
    wp_buffer_putc(out, ']');
    wp_json_array(out, "open_waits");
    for (size_t i = found.deadlocked; i < found.waiters.count && i - found.deadlocked < rows; i++)
        put_json_waiter(out, stacks, &found.waiters.items[i]);
    wp_buffer_putc(out, ']');
    wp_deadlocks_free(&found);
}

static bool applies(const struct wp_measure *measure) {
    return measure->topic == WP_TOPIC_OPEN_WAITS;
}

const struct wp_section wp_open_waits_section = {applies, put_text, .json_whole = put_json};
