/* The section that says what threads were doing. */
#include "reader/view/report.h"

#include <string.h>

#include "base/clock.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/names.h"
#include "reader/analysis/states.h"
#include "reader/view/json.h"
#include "reader/view/sections.h"

enum { DOING_CELL = 10, CALL_CELL = 16 };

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
        wp_page_chain(page, stacks, state->sites, WP_STATE_FRAMES);
        put_details(page, state, measure->is_gauge, row_rank);
    }
    wp_states_free(&states);
}

/* Without its namespaces. libc's functions have other names inside it. */
static const char *call_of(const struct wp_state *state, char bare[static WP_BARE_NAME_MAX]) {
    static const char *const prefixes[] = {"__GI_",    "___",  "__libc_", "__",
                                           "_IO_new_", "_IO_", "pthread_"};
    wp_name_bare(state->call, bare);
    const char *colon = strrchr(bare, ':'), *call = colon ? colon + 1 : bare;
    for (size_t i = 0; i < WP_COUNT(prefixes); i++)
        call += strncmp(call, prefixes[i], strlen(prefixes[i])) ? 0 : strlen(prefixes[i]);
    return *call && !strstr(call, "+0x") ? call : strcmp(state->doing, WP_UNTIMED) ? "" : "futex";
}

/* What no other table has: neither running, nor a wait that the block types have counted. */
static bool is_elsewhere_unsaid(const struct wp_state *state, bool has_block, bool has_open_waits) {
    if (wp_state_is_plain_sleep(state))
        return true;
    return !has_block && !(*state->lock && has_open_waits) &&
           strcmp(state->doing, WP_RUNNING_TEXT) != 0 &&
           strcmp(state->doing, WP_RUNNABLE_TEXT) != 0;
}

static void put_sleep(struct wp_page *page, struct wp_stacks *stacks, const struct wp_state *state,
                      const struct wp_measure *measure, size_t rank) {
    char bare[WP_BARE_NAME_MAX];
    wp_page_line(page, rank);
    wp_page_cell(page, state->is_idle ? WP_PLAIN : WP_BOLD, WP_AMOUNT_CELL,
                 wp_amount((double)state->value, measure->unit).text);
    wp_page_cell(page, WP_PLAIN, WP_SHARE_CELL + 2, wp_amount(state->threads, WP_COUNTS).text);
    wp_page_put(page, WP_DIM, "  %-*.*s", CALL_CELL, CALL_CELL - 1,
                wp_state_is_plain_sleep(state) ? call_of(state, bare) : state->doing);
    wp_page_chain(page, stacks, state->sites, WP_STATE_FRAMES);
}

/* For a wall that came by default. Sleeps that are slight beside the whole run are left out. */
static void put_sleeps(struct wp_page *page, struct wp_stacks *stacks,
                       const struct wp_measure *measure) {
    enum { SLIGHT_PART = 20, IDLE_RANKS = 3 };
    const struct wp_profile *profile = stacks->profile;
    struct wp_states states;
    wp_states_find_all(&states, stacks, measure);
    int block = wp_profile_find_column(profile, wp_type_info[WP_BLOCK_DURATION].name);
    bool has_block = block >= 0 && wp_column_total(profile, (size_t)block);
    bool has_open_waits = wp_profile_find_column(profile, wp_type_info[WP_OPEN_WAITS].name) >= 0;
    int64_t least = WP_MAX(profile->duration_nanos / SLIGHT_PART, 10 * WP_MILLISECOND);
    for (size_t i = 0, rank = 0, rows = 0; i < states.list.count && rows < page->rows; i++) {
        const struct wp_state *state = &states.list.items[i];
        if (!is_elsewhere_unsaid(state, has_block, has_open_waits) ||
            (state->value < least && !page->fixed_rows))
            continue;
        if (!rows++) {
            rank = state->is_idle || page->screen.live;
            wp_page_section(page, rank, "Asleep");
            wp_page_put(page, WP_DIM, "%s", state->is_idle ? "  maybe just idle" : "");
            wp_page_line(page, rank + 1);
            wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, "slept");
            wp_page_cell(page, WP_DIM, WP_SHARE_CELL + 2, "threads");
            wp_page_put(page, WP_DIM, "  %-*s%s", CALL_CELL, "in", "called from");
        } else {
            rank += state->is_idle ? IDLE_RANKS : 1;
        }
        put_sleep(page, stacks, state, measure, rank);
    }
    wp_states_free(&states);
}

static bool applies(const struct wp_measure *measure) {
    return measure->topic == WP_TOPIC_WALL || measure->topic == WP_TOPIC_THREADS;
}

static bool put_text(struct wp_page *page, struct wp_stacks *stacks,
                     const struct wp_options *options, const struct wp_measure *measure) {
    if (wp_measure_is_aside(stacks->profile, measure)) {
        put_sleeps(page, stacks, measure);
        return false;
    }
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
    char bare[WP_BARE_NAME_MAX];
    wp_json_array(out, "states");
    for (size_t i = 0; i < WP_MIN(states.list.count, rows); i++) {
        const struct wp_state *state = &states.list.items[i];
        wp_json_element(out);
        wp_json_integer(out, "value", state->value);
        wp_json_text(out, "state", state->doing);
        wp_json_text(out, "lock", state->lock);
        wp_json_integer(out, "longest_wait_nanos", state->longest_wait);
        wp_json_flag(out, "stuck", state->stuck);
        wp_json_flag(out, "idle", state->is_idle);
        wp_json_text(out, "call", call_of(state, bare));
        wp_json_site(out, stacks, state->sites[0]);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
    wp_states_free(&states);
}

const struct wp_section wp_states_section = {applies, put_text, .json_part = put_json};
