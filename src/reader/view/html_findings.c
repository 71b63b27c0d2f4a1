/* The cards at the top of the page: the summary's answers, from the same analysis, each with the
 * view that it leads to. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/analysis/memory.h"
#include "reader/analysis/states.h"
#include "reader/view/html.h"
#include "reader/view/resident_split.h"

enum { ROWS = 3 };

/* A card's rows follow, and then end_card. A card with no measure leads to the lock table. */
static void begin_card(struct wp_buffer *out, const char *title, const char *figure,
                       const char *note, const char *tone, const struct wp_measure *measure,
                       const struct wp_part *part) {
    wp_json_element(out);
    wp_json_text(out, "title", title);
    wp_json_text(out, "figure", figure);
    wp_json_text(out, "note", note);
    wp_json_text(out, "tone", tone);
    wp_json_integer(out, "column", measure ? (int64_t)measure->column : -1);
    wp_json_text(out, "part", part ? part->name : "");
    wp_json_array(out, "rows");
}

static void end_card(struct wp_buffer *out) {
    wp_buffer_puts(out, "]}");
}

/* Members may follow, and then the closing brace. */
static void begin_row(struct wp_buffer *out, const char *figure, const char *text, uint32_t site) {
    wp_json_element(out);
    wp_json_text(out, "figure", figure);
    wp_json_text(out, "text", text);
    wp_json_integer(out, "site", site);
}

static void put_row(struct wp_buffer *out, const char *figure, const char *text, uint32_t site) {
    begin_row(out, figure, text, site);
    wp_buffer_putc(out, '}');
}

static void put_functions(struct wp_html *html, const struct wp_measure *measure,
                          const struct wp_part *part) {
    struct wp_function_totals tally = {0};
    bool is_leak = measure->topic == WP_TOPIC_UNREACHABLE;
    struct wp_phrase note = {""};
    if (measure->topic == WP_TOPIC_PEAK)
        note = wp_peak_doubt(html->stacks->profile, measure->column, part);
    begin_card(html->out, is_leak ? "Leaks" : measure->title,
               wp_amount((double)part->total, measure->unit).text,
               is_leak ? "with no pointer found" : note.text, is_leak && part->total ? "bad" : "",
               measure, part);
    wp_function_totals_add_up(&tally, html->stacks, measure, part, WP_SORT_SELF);
    for (size_t i = 0; i < WP_MIN(tally.rows.count, (size_t)ROWS) && tally.rows.items[i].self; i++)
        put_row(html->out, wp_percent((double)tally.rows.items[i].self, part->magnitude).text, "",
                tally.rows.items[i].site);
    end_card(html->out);
    wp_function_totals_free(&tally);
}

static void put_residence(struct wp_html *html, const struct wp_measure *measure,
                          const struct wp_part *part) {
    struct wp_residence residence;
    wp_residence_find(&residence, html->stacks, measure->column, part);
    double whole = wp_resident_whole(&residence, part);
    const struct wp_account *account = wp_only_account(&residence);
    struct wp_phrase note = {"resident"};
    struct wp_figure peak = wp_amount(account ? (double)account->peak : 0, WP_BYTES);
    if (account && account->is_final && !strcmp(peak.text, wp_amount(whole, WP_BYTES).text))
        note = (struct wp_phrase){"at its peak"};
    else if (account)
        snprintf(note.text, sizeof note.text, "%s %s at its peak",
                 account->is_final ? "of" : "now,", peak.text);
    begin_card(html->out, "Resident memory", wp_amount(whole, WP_BYTES).text, note.text, "",
               measure, part);
    for (size_t row = 0; row < ROWS; row++) {
        size_t kind = 0;
        for (size_t other = 1; other < WP_PAGE_KINDS; other++)
            kind = residence.kinds[other] > residence.kinds[kind] ? other : kind;
        double size = (double)residence.kinds[kind];
        if (size <= 0)
            break;
        bool is_doubtful = kind == WP_PAGES_ALLOCATOR && size < residence.allocator_margin;
        put_row(html->out, wp_percent(size, whole).text,
                is_doubtful ? "free space, or unsampled blocks"
                            : wp_page_kinds[kind].meaning,
                0);
        residence.kinds[kind] = 0;
    }
    end_card(html->out);
    free(residence.accounts.items);
}

static void put_stuck(struct wp_html *html, const struct wp_measure *measure,
                      const struct wp_part *part) {
    struct wp_states states;
    wp_states_find(&states, html->stacks, measure, part);
    if (states.stuck) {
        begin_card(html->out, "Stuck on locks", wp_amount((double)states.stuck, measure->unit).text,
                   states.stuck == 1 ? "thread" : "threads", "bad", measure, part);
        for (size_t i = 0; i < WP_MIN(states.list.count, (size_t)ROWS); i++) {
            const struct wp_state *state = &states.list.items[i];
            if (state->stuck)
                put_row(html->out, wp_amount((double)state->longest_wait, WP_NANOSECONDS).text,
                        state->lock, state->sites[0]);
        }
        end_card(html->out);
    }
    wp_states_free(&states);
}

typedef void card_writer(struct wp_html *html, const struct wp_measure *measure,
                         const struct wp_part *part);

/* The card is of the largest part. Returns whether the topic has one. */
static bool put_topic(struct wp_html *html, enum wp_topic topic, card_writer *write) {
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(html->stacks->profile, measures), at = 0;
    while (at < count && measures[at].topic != topic)
        at++;
    if (at == count)
        return false;
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, html->stacks, &measures[at], "");
    bool has_samples = parts.list.count;
    if (has_samples)
        write(html, &measures[at], parts.list.items);
    else if (topic == WP_TOPIC_UNREACHABLE) /* that none were found is the answer */
        write(html, &measures[at], &(struct wp_part){.name = ""});
    wp_label_groups_free(&parts);
    return has_samples;
}

static void put_party(struct wp_html *html, size_t position, enum wp_role role) {
    static const char *const words[WP_ROLE_COUNT] = {"held by", "waiter", "at"};
    const struct wp_lock *lock = &html->locks.list.items[position];
    for (size_t i = 0; i < lock->party_count; i++) {
        if (lock->parties[i].role != role)
            continue;
        begin_row(html->out, words[role], "", lock->parties[i].site);
        wp_json_integer(html->out, "lock", (int64_t)position);
        wp_json_integer(html->out, "role", role);
        wp_buffer_putc(html->out, '}');
        return;
    }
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
    begin_card(html->out, "Lock contention",
               wp_amount(whole, locks->has_time ? WP_NANOSECONDS : WP_COUNTS).text,
               *locks->list.items[0].name ? note : "", "", NULL, NULL);
    begin_row(html->out, wp_percent(wp_cost_weight(locks, locks->list.items[0].cost), whole).text,
              "", 0);
    wp_json_integer(html->out, "lock", 0);
    wp_buffer_putc(html->out, '}');
    for (enum wp_role role = 0; role < WP_ROLE_COUNT; role++)
        put_party(html, 0, role);
    end_card(html->out);
}

static void put_answers(struct wp_html *html) {
    put_topic(html, WP_TOPIC_THREADS, put_stuck);
    put_topic(html, WP_TOPIC_UNREACHABLE, put_functions);
    struct wp_measure measures[WP_MAX_COLUMNS];
    if (wp_measures_list(html->stacks->profile, measures) > 1) /* or it repeats the table */
        put_topic(html, WP_TOPIC_CPU, put_functions);
    put_topic(html, WP_TOPIC_RESIDENT, put_residence);
    if (!put_topic(html, WP_TOPIC_PEAK, put_functions))
        put_topic(html, WP_TOPIC_LIVE, put_functions);
    put_contention(html);
}

/* Of the column that was tallied last. */
static void put_change(struct wp_html *html) {
    const struct wp_changes *changes = html->changes;
    struct wp_pair whole = changes->whole;
    char note[64] = "", error[64];
    if (whole.margin > 0 && !changes->chance.is_normalized)
        snprintf(note, sizeof note, "\u00b1 %s",
                 wp_changes_figure(changes, whole.margin, false).text);
    bool has_changed = wp_is_change(whole);
    begin_card(html->out, changes->measure.title,
               has_changed           ? wp_changes_figure(changes, wp_growth(whole), true).text
               : changes->normalizes ? "By share"
                                     : "No change",
               note,
               !has_changed           ? ""
               : wp_growth(whole) > 0 ? "bad"
                                      : "good",
               &changes->measure, &changes->after);
    for (size_t pass = 0, shown = 0; pass < 2; pass++) { /* what grew, and then what shrank */
        for (size_t i = 0; i < changes->rows.count && shown < ROWS; i++) {
            struct wp_pair self = changes->rows.items[i].self;
            if (!wp_is_change(self) || (wp_growth(self) > 0) == pass)
                continue;
            snprintf(error, sizeof error, "\u00b1 %s",
                     wp_changes_figure(changes, self.margin, false).text);
            begin_row(html->out, wp_changes_figure(changes, wp_growth(self), true).text, "",
                      changes->rows.items[i].site);
            wp_json_text(html->out, "error", self.margin > 0 ? error : "");
            wp_buffer_putc(html->out, '}');
            shown++;
        }
    }
    end_card(html->out);
}

enum trend { GREW, SHRANK, STEADY };

static enum trend trend_of(const struct wp_changes *changes) {
    enum trend trend = STEADY;
    for (size_t i = 0; i <= changes->rows.count; i++) {
        struct wp_pair pair = i ? changes->rows.items[i - 1].self : changes->whole;
        if (wp_is_change(pair))
            trend = WP_MIN(trend, wp_growth(pair) > 0 ? GREW : SHRANK);
    }
    return trend;
}

/* The types in which something grew come first. Those that are steady need no card. */
static void put_changes(struct wp_html *html) {
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(html->stacks->profile, measures);
    for (enum trend trend = GREW; trend < STEADY; trend++) {
        for (size_t i = 0; i < count && !html->stacks->failed; i++) {
            wp_changes_choose(html->changes, measures[i].column, "");
            wp_changes_tally(html->changes, 0, WP_SORT_SELF);
            if (trend_of(html->changes) == trend)
                put_change(html);
        }
    }
}

void wp_html_put_findings(struct wp_html *html) {
    wp_json_array(html->out, "findings");
    (html->changes ? put_changes : put_answers)(html);
    wp_buffer_putc(html->out, ']');
}
