/* `report --callers`: who calls a function, and what it calls. */
#include "reader/view/closeup.h"
#include "reader/view/json.h"
#include "reader/view/report.h"

static void put_figures(struct wp_page *page, const struct wp_closeup_subject *subject,
                        int64_t value, size_t rank) {
    double whole = (double)subject->detail.total;
    wp_page_line(page, rank);
    wp_page_cell(page, WP_BOLD, WP_AMOUNT_CELL,
                 wp_amount((double)value, subject->measure->unit).text);
    wp_page_cell(page, wp_share_style((double)value, whole), WP_SHARE_CELL,
                 wp_percent((double)value, whole).text);
    wp_page_put(page, WP_PLAIN, "  ");
}

static void put_heads(struct wp_page *page, const char *what) {
    wp_page_line(page, 0);
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, "total");
    wp_page_cell(page, WP_DIM, WP_SHARE_CELL, "of it");
    wp_page_put(page, WP_DIM, "  %s", what);
}

static void put_rows(struct wp_page *page, const struct wp_closeup_subject *subject,
                     const wp_neighbours *list, size_t most) {
    size_t shown = 0;
    for (; shown < WP_MIN(list->count, most); shown++) {
        const struct wp_neighbour *row = &list->items[shown];
        if (wp_page_omits(page, shown, (double)row->value, (double)subject->detail.total))
            break;
        put_figures(page, subject, row->value, 0);
        wp_page_site(page, subject->stacks, row->site);
    }
    if (shown < list->count) {
        wp_page_line(page, 0);
        wp_page_put(page, WP_DIM, "%*s  and %zu more; see -n", WP_AMOUNT_CELL + WP_SHARE_CELL, "",
                    list->count - shown);
    }
}

static void put_text(struct wp_page *page, const struct wp_closeup_subject *subject,
                     size_t height) {
    enum { OTHER_LINES = 5 };
    const struct wp_function_detail *detail = &subject->detail;
    size_t room = page->fixed_rows ? SIZE_MAX : height - OTHER_LINES;
    size_t callers = WP_MIN(detail->callers.count, room - WP_MIN(detail->callees.count, room / 2));
    put_heads(page, detail->callers.count ? "called by" : "called by nothing: stacks begin here");
    put_rows(page, subject, &detail->callers, callers);
    put_heads(page, "calls");
    if (detail->self) {
        put_figures(page, subject, detail->self, 0);
        wp_page_put(page, WP_PLAIN, "[self]");
    }
    put_rows(page, subject, &detail->callees, room - callers);
}

static void put_json_list(struct wp_buffer *out, const struct wp_stacks *stacks, const char *key,
                          const wp_neighbours *list, size_t rows) {
    wp_json_array(out, key);
    for (size_t i = 0; i < WP_MIN(list->count, rows); i++) {
        wp_json_element(out);
        wp_json_site(out, stacks, list->items[i].site);
        wp_json_integer(out, "total", list->items[i].value);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
}

static void put_json(struct wp_buffer *out, const struct wp_closeup_subject *subject, size_t rows) {
    put_json_list(out, subject->stacks, "callers", &subject->detail.callers, rows);
    put_json_list(out, subject->stacks, "callees", &subject->detail.callees, rows);
}

const struct wp_closeup wp_callers_closeup = {"calls", put_text, put_json};
