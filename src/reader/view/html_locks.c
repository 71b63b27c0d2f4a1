/* The page's locks, and which samples are waits for each. */
#include <math.h>

#include "reader/view/html.h"

static size_t column_of(const struct wp_html *html, enum wp_role role) {
    static const enum wp_topic topics[WP_ROLE_COUNT] = {[WP_ROLE_HOLDER] = WP_TOPIC_HOLDING,
                                                        [WP_ROLE_WAITER] = WP_TOPIC_WAITING,
                                                        [WP_ROLE_EITHER] = WP_TOPIC_DELAY,
                                                        [WP_ROLE_WAKER] = WP_TOPIC_WAKING};
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(html->stacks->profile, measures);
    for (size_t i = 0; i < count; i++)
        if (measures[i].topic == topics[role] ||
            (measures[i].topic == WP_TOPIC_DELAY && role != WP_ROLE_WAKER))
            return measures[i].column;
    return 0;
}

/* Of its sample: less than all where a waker ended the waits of several functions. */
static double share_of(const struct wp_html *html, const struct wp_wait *wait, size_t column) {
    double whole = (double)wp_sample_values(html->stacks->profile, wait->sample)[column];
    return wait->role == WP_ROLE_WAKER && whole > 0
               ? fmin((double)wait->cost.nanoseconds / whole, 1)
               : 1;
}

void wp_html_put_locks(struct wp_html *html) {
    struct wp_buffer *out = html->out;
    const struct wp_locks *locks = &html->locks;
    wp_json_flag(out, "hasWaits", locks->recorded);
    wp_json_flag(out, "waitsAreTimed", locks->has_time);
    size_t columns[WP_ROLE_COUNT];
    wp_json_array(out, "roleColumns");
    for (enum wp_role role = 0; role < WP_ROLE_COUNT; role++)
        wp_html_number(out, (int64_t)(columns[role] = column_of(html, role)));
    wp_buffer_putc(out, ']');
    wp_json_array(out, "locks");
    for (size_t i = 0; i < locks->list.count; i++) {
        const struct wp_lock *lock = &locks->list.items[i];
        wp_json_element(out);
        wp_json_text(out, "name", lock->name);
        wp_json_text(out, "kind", lock->kind);
        wp_json_flag(out, "contended", lock->contended);
        wp_json_integer(out, "site", lock->parties->site);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
    wp_json_array(out, "waits");
    for (size_t i = 0; i < locks->waits.count; i++) {
        const struct wp_wait *wait = &locks->waits.items[i];
        const int64_t fields[] = {wait->sample, wait->lock, wait->role, wait->site,
                                  llround(share_of(html, wait, columns[wait->role]) * 1e6)};
        for (size_t k = 0; k < WP_COUNT(fields); k++)
            wp_html_number(out, fields[k]);
    }
    wp_buffer_putc(out, ']');
}
