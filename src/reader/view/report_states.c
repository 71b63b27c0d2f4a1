/* The section that says what threads were doing. */
#include "reader/view/report.h"

#include "pprof/vocabulary.h"
#include "reader/analysis/states.h"
#include "reader/text/text.h"
#include "reader/view/json.h"
#include "reader/view/sections.h"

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

static void put_part(struct wp_page *page, struct wp_stacks *stacks,
                     const struct wp_options *options, const struct wp_measure *measure,
                     const struct wp_part *part, size_t rank, bool is_first) {
    (void)options, (void)is_first;
    struct wp_states states;
    wp_states_find(&states, stacks, measure, part);
    double whole = part->magnitude;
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

static bool applies(const struct wp_measure *measure) {
    return measure->topic == WP_TOPIC_WALL || measure->topic == WP_TOPIC_THREADS;
}

static bool put_text(struct wp_page *page, struct wp_stacks *stacks,
                     const struct wp_options *options, const struct wp_measure *measure) {
    /* Another profiler's wall time may not say who was running. */
    bool has_states = measure->is_gauge || wp_profile_find_string(stacks->profile, WP_LABEL_STATE);
    wp_section_put_parts(page, stacks, options, measure, has_states ? put_part : wp_put_functions,
                         0);
    return has_states && !measure->is_gauge;
}

static void put_json(struct wp_buffer *out, struct wp_stacks *stacks,
                     const struct wp_measure *measure, const struct wp_part *part, size_t rows) {
    struct wp_states states;
    wp_states_find(&states, stacks, measure, part);
    wp_json_array(out, "states");
    for (size_t i = 0; i < WP_MIN(states.list.count, rows); i++) {
        const struct wp_state *state = &states.list.items[i];
        wp_json_element(out);
        wp_json_integer(out, "value", state->value);
        wp_json_text(out, "state", state->doing);
        wp_json_text(out, "lock", state->lock);
        wp_json_integer(out, "longest_wait_nanos", state->longest_wait);
        wp_json_flag(out, "stuck", state->stuck);
        wp_json_site(out, stacks, state->sites[0]);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
    wp_states_free(&states);
}

const struct wp_section wp_states_section = {applies, put_text, .json_part = put_json};
