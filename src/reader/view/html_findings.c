/* Which cards the page has, and those of CPU and memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reader/analysis/memory.h"
#include "reader/view/html_cards.h"
#include "reader/view/resident_split.h"

static void put_functions(struct wp_html *html, const struct wp_measure *measure,
                          const struct wp_part *part) {
    struct wp_function_totals tally = {0};
    bool is_leak = measure->topic == WP_TOPIC_UNREACHABLE;
    struct wp_phrase note = {""};
    if (measure->topic == WP_TOPIC_PEAK)
        note = wp_peak_doubt(html->stacks->profile, measure->column, part);
    wp_card_begin(html->out, is_leak ? "Leaks" : measure->title,
                  wp_amount((double)part->total, measure->unit).text,
                  is_leak ? "with no pointer found" : note.text,
                  is_leak && part->total ? "bad" : "", measure, part);
    wp_function_totals_add_up(&tally, html->stacks, measure, part, WP_SORT_SELF);
    for (size_t i = 0;
         i < WP_MIN(tally.rows.count, (size_t)WP_CARD_ROWS) && tally.rows.items[i].self; i++)
        wp_card_row(html->out, wp_percent((double)tally.rows.items[i].self, part->magnitude).text,
                    "", tally.rows.items[i].site);
    wp_card_end(html->out);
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
    wp_card_begin(html->out, "Resident memory", wp_amount(whole, WP_BYTES).text, note.text, "",
                  measure, part);
    for (size_t row = 0; row < WP_CARD_ROWS; row++) {
        size_t kind = 0;
        for (size_t other = 1; other < WP_PAGE_KINDS; other++)
            kind = residence.kinds[other] > residence.kinds[kind] ? other : kind;
        double size = (double)residence.kinds[kind];
        if (size <= 0)
            break;
        bool is_doubtful = kind == WP_PAGES_ALLOCATOR && size < residence.allocator_margin;
        wp_card_row(html->out, wp_percent(size, whole).text,
                    is_doubtful ? "free space, or unsampled blocks" : wp_page_kinds[kind].meaning,
                    0);
        residence.kinds[kind] = 0;
    }
    wp_card_end(html->out);
    free(residence.accounts.items);
}

static void put_answers(struct wp_html *html) {
    wp_put_deadlock_cards(html);
    wp_card_of_topic(html, WP_TOPIC_UNREACHABLE, put_functions);
    struct wp_measure measures[WP_MAX_COLUMNS];
    if (wp_measures_list(html->stacks->profile, measures) > 1) /* or it repeats the table */
        wp_card_of_topic(html, WP_TOPIC_CPU, put_functions);
    wp_card_of_topic(html, WP_TOPIC_RESIDENT, put_residence);
    if (!wp_card_of_topic(html, WP_TOPIC_PEAK, put_functions))
        wp_card_of_topic(html, WP_TOPIC_LIVE, put_functions);
    wp_put_lock_cards(html);
}

void wp_html_put_findings(struct wp_html *html) {
    wp_json_array(html->out, "findings");
    (html->changes ? wp_put_change_cards : put_answers)(html);
    wp_buffer_putc(html->out, ']');
}
