/* The cards of deadlocks, and of threads that are stuck without one. */
#include <stdio.h>
#include <string.h>

#include "reader/analysis/deadlocks.h"
#include "reader/analysis/states.h"
#include "reader/view/html_cards.h"

enum { MOST_DEADLOCKS = 3, MOST_THREADS = 8 };

static void put_waiter(struct wp_html *html, const struct wp_waiter *waiter) {
    struct wp_buffer text = {0}, thread = {0};
    wp_put_label(&thread, html->stacks->profile, waiter->sample, WP_BY_THREAD);
    wp_buffer_printf(&text, "%s %s", *waiter->thread ? waiter->thread : "thread", waiter->tid);
    if (!strcmp(waiter->kind, "join"))
        wp_buffer_puts(&text, " joins ");
    else
        wp_buffer_printf(&text, " wants %s%s", *waiter->lock ? waiter->lock : "a lock",
                         *waiter->holder_tid ? ", held by " : "");
    if (!strcmp(waiter->holder_tid, waiter->tid))
        wp_buffer_puts(&text, "itself");
    else if (*waiter->holder_tid)
        wp_buffer_printf(&text, "%s %s", *waiter->holder ? waiter->holder : "thread",
                         waiter->holder_tid);
    wp_buffer_puts(&text, ", in");
    wp_card_begin_row(html->out, wp_amount((double)waiter->waited, WP_NANOSECONDS).text,
                      text.failed ? "" : text.data, waiter->site);
    wp_json_text(html->out, "thread", thread.size ? thread.data : "");
    wp_buffer_putc(html->out, '}');
    html->out->failed |= text.failed || thread.failed;
    wp_buffer_free(&text);
    wp_buffer_free(&thread);
}

static void put_waiters(struct wp_html *html, const struct wp_waiter *waiters, size_t count,
                        size_t most) {
    char more[32];
    for (size_t i = 0; i < WP_MIN(count, most); i++)
        put_waiter(html, &waiters[i]);
    snprintf(more, sizeof more, "and %zu more", count - most);
    if (count > most)
        wp_card_row(html->out, "", more, 0);
    wp_card_end(html->out);
}

static void put_deadlock(struct wp_html *html, const struct wp_measure *measure,
                         const struct wp_deadlock *deadlock, size_t others) {
    static const char *const causes[] = {
        [WP_DEADLOCK_CYCLE] = "wait for each other",
        [WP_DEADLOCK_RELOCK] = "waits for a lock that it holds itself",
        [WP_DEADLOCK_HOLDER_EXITED] = "waits for a lock whose holder has exited"};
    char figure[32], note[160], more[48] = "";
    snprintf(figure, sizeof figure, "%zu thread%s", deadlock->count,
             deadlock->count == 1 ? "" : "s");
    if (others)
        snprintf(more, sizeof more, "; and %zu more deadlock%s", others, others == 1 ? "" : "s");
    snprintf(note, sizeof note, "%s, in process %.20s%s", causes[deadlock->kind],
             deadlock->waiters->pid, more);
    wp_card_begin(html->out, "Deadlock", figure, note, "bad", measure, NULL);
    put_waiters(html, deadlock->waiters, deadlock->count, MOST_THREADS);
}

static void put_open_waits(struct wp_html *html, const struct wp_measure *measure,
                           const struct wp_part *part) {
    (void)part;
    struct wp_deadlocks found;
    wp_deadlocks_find(&found, html->stacks);
    size_t shown = WP_MIN(found.list.count, (size_t)MOST_DEADLOCKS), count = found.stuck;
    for (size_t i = 0; i < shown; i++)
        put_deadlock(html, measure, &found.list.items[i],
                     i + 1 == shown ? found.list.count - shown : 0);
    if (count) {
        wp_card_begin(html->out, measure->title, wp_amount((double)count, WP_COUNTS).text,
                      count == 1 ? "thread, for a lock" : "threads, for a lock", "bad", measure,
                      NULL);
        put_waiters(html, found.waiters.items + found.deadlocked, count, WP_CARD_ROWS);
    }
    wp_deadlocks_free(&found);
}

static void put_stuck(struct wp_html *html, const struct wp_measure *measure,
                      const struct wp_part *part) {
    struct wp_states states;
    wp_states_find(&states, html->stacks, measure, part);
    if (states.stuck) {
        wp_card_begin(html->out, "Stuck on locks",
                      wp_amount((double)states.stuck, measure->unit).text,
                      states.stuck == 1 ? "thread" : "threads", "bad", measure, part);
        for (size_t i = 0; i < WP_MIN(states.list.count, (size_t)WP_CARD_ROWS); i++) {
            const struct wp_state *state = &states.list.items[i];
            if (state->stuck)
                wp_card_row(html->out, wp_amount((double)state->longest_wait, WP_NANOSECONDS).text,
                            state->lock, state->sites[0]);
        }
        wp_card_end(html->out);
    }
    wp_states_free(&states);
}

void wp_put_deadlock_cards(struct wp_html *html) {
    if (!wp_card_of_topic(html, WP_TOPIC_OPEN_WAITS, put_open_waits))
        wp_card_of_topic(html, WP_TOPIC_THREADS, put_stuck);
}
