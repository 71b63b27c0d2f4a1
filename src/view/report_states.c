#include "view/report.h"

#include "view/states.h"
#include "view/text.h"

enum { DOING_CELL = 10, SHORTEST_CALLER = 16 };

/* "leaf file.c:12 < caller < its caller", as far as the line goes. */
static void put_chain(struct wp_page *page, const struct wp_stacks *stacks,
                      const struct wp_state *state) {
    struct wp_phrase place = wp_site_place(stacks, state->sites[0]);
    size_t room = page->screen.width - page->column;
    bool placed = stacks->sites.items[state->sites[0]].line > 0;
    wp_page_name(page, WP_PLAIN, wp_site_name(stacks, state->sites[0])->text, room * 3 / 5);
    if (placed)
        wp_page_put(page, WP_DIM, " %s", place.text);
    for (size_t i = 1; i < WP_STATE_FRAMES && state->sites[i]; i++) {
        const char *caller = wp_site_name(stacks, state->sites[i])->text;
        size_t wanted = wp_text_width(caller);
        if (page->column + 3 + WP_MIN(wanted, (size_t)SHORTEST_CALLER) > page->screen.width)
            break;
        wp_page_put(page, WP_DIM, " < ");
        wp_page_name(page, WP_PLAIN, caller, room / 2);
    }
}

/* A second line, for what the first has no room for. */
static void put_details(struct wp_page *page, const struct wp_state *state, bool is_gauge,
                        size_t rank) {
    bool named = is_gauge && *state->thread, timed = is_gauge && state->longest_wait > 0;
    if (!*state->lock && !named && !timed)
        return;
    wp_page_line(page, *state->lock ? rank : rank + 2);
    wp_page_put(page, WP_PLAIN, "%*s", WP_AMOUNT_CELL + WP_SHARE_CELL + DOING_CELL + 3, "");
    if (named)
        wp_page_put(page, WP_DIM, " \"%s\"", state->thread);
    if (*state->lock || timed)
        wp_page_put(page, WP_DIM, " waiting");
    if (timed)
        wp_page_put(page, state->stuck ? WP_HOT : WP_DIM, " %s%s", state->value > 1 ? "up to " : "",
                    wp_amount((double)state->longest_wait, WP_NANOSECONDS).text);
    if (*state->lock) {
        wp_page_put(page, WP_DIM, " for ");
        wp_page_name(page, WP_BOLD, state->lock, SIZE_MAX);
    }
}

void wp_report_states(struct wp_page *page, struct wp_stacks *stacks,
                      const struct wp_measure *measure, const struct wp_part *part, size_t rank) {
    struct wp_states states;
    wp_states_find(&states, stacks, measure, part);
    double whole = (double)part->total;
    if (states.list.count && *states.list.items[0].doing)
        wp_page_put(page, WP_PLAIN, ", %s running",
                    wp_amount((double)states.running, measure->unit).text);
    if (states.stuck)
        wp_page_put(page, WP_HOT, ", %s stuck on locks",
                    wp_amount((double)states.stuck, measure->unit).text);
    if (*part->name)
        wp_page_put(page, WP_BOLD, "  (%s)", part->name);
    for (size_t i = 0; i < states.list.count; i++) {
        const struct wp_state *state = &states.list.items[i];
        double value = (double)state->value;
        if (wp_page_omits(page, i, state->stuck ? whole : value, whole))
            break;
        /* A deadlock takes two, so the first two show together. */
        size_t row_rank = rank + (state->stuck ? i / 2 : i);
        wp_page_line(page, row_rank);
        wp_page_cell(page, WP_BOLD, WP_AMOUNT_CELL, wp_amount(value, measure->unit).text);
        wp_page_cell(page, wp_share_style(value, whole), WP_SHARE_CELL,
                     wp_percent(value, whole).text);
        wp_page_put(page, state->stuck ? WP_HOT : WP_DIM, "  %-*.*s", DOING_CELL, DOING_CELL - 1,
                    state->doing);
        put_chain(page, stacks, state);
        put_details(page, state, measure->is_gauge, row_rank);
    }
    wp_states_free(&states);
}
