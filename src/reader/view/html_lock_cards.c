/* The cards of lock contention and of other waits. */
#include <stdio.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/view/html_cards.h"

static void put_party(struct wp_html *html, size_t position, enum wp_role role) {
    static const char *const words[WP_ROLE_COUNT] = {"held by", "waiter", "at", "woken by"};
    const struct wp_lock *lock = &html->locks.list.items[position];
    for (size_t i = 0; i < lock->party_count; i++) {
        if (lock->parties[i].role != role)
            continue;
        wp_card_begin_row(html->out, words[role], "", lock->parties[i].site);
        wp_json_integer(html->out, "lock", (int64_t)position);
        wp_json_integer(html->out, "role", role);
        wp_buffer_putc(html->out, '}');
        return;
    }
}

static void put_lock_rows(struct wp_html *html, size_t position, double whole) {
    double weight = wp_cost_weight(&html->locks, html->locks.list.items[position].cost);
    wp_card_begin_row(html->out, wp_percent(weight, whole).text, "", 0);
    wp_json_integer(html->out, "lock", (int64_t)position);
    wp_buffer_putc(html->out, '}');
    for (enum wp_role role = 0; role < WP_ROLE_COUNT; role++)
        put_party(html, position, role);
}

static void put_contention(struct wp_html *html) {
    const struct wp_locks *locks = &html->locks;
    size_t count = locks->contended_count;
    double whole = 0;
    char note[64];
    bool has_folded = false;
    for (size_t i = 0; i < count; i++) {
        whole += wp_cost_weight(locks, locks->list.items[i].cost);
        has_folded |= !strcmp(locks->list.items[i].name, WP_OTHER);
    }
    if (!count)
        return;
    snprintf(note, sizeof note, "%s on %s%zu lock%s", locks->has_time ? "waited" : "waits",
             has_folded ? "at least " : "", count, count == 1 ? "" : "s");
    wp_card_begin(html->out, "Lock contention",
                  wp_amount(whole, locks->has_time ? WP_NANOSECONDS : WP_COUNTS).text,
                  *locks->list.items[0].name ? note : "", "", NULL, NULL);
    put_lock_rows(html, 0, whole);
    wp_card_end(html->out);
}

/* Most are idle threads. One is worth a card where it is known who kept it waiting. */
static void put_woken_wait(struct wp_html *html) {
    const struct wp_locks *locks = &html->locks;
    size_t woken = 0;
    double whole = 0;
    for (size_t i = locks->list.count; i-- > locks->contended_count;) {
        whole += wp_cost_weight(locks, locks->list.items[i].cost);
        woken = locks->list.items[i].by_role[WP_ROLE_WAKER].nanoseconds ? i + 1 : woken;
    }
    if (!woken)
        return;
    wp_card_begin(html->out, "Other waits", wp_amount(whole, WP_NANOSECONDS).text,
                  "often just idle", "", NULL, NULL);
    put_lock_rows(html, woken - 1, whole);
    wp_card_end(html->out);
}

void wp_put_lock_cards(struct wp_html *html) {
    put_contention(html);
    put_woken_wait(html);
}
