/* The cards of a comparison. */
#include <stdio.h>

#include "reader/view/html_cards.h"

/* Of the column that was tallied last. */
static void put_change(struct wp_html *html) {
    const struct wp_changes *changes = html->changes;
    struct wp_pair whole = changes->whole;
    char note[64] = "", error[64];
    if (whole.margin > 0 && !changes->chance.is_normalized)
        snprintf(note, sizeof note, "\u00b1 %s",
                 wp_changes_figure(changes, whole.margin, false).text);
    bool has_changed = wp_is_change(whole);
    wp_card_begin(html->out, changes->measure.title,
                  has_changed           ? wp_changes_figure(changes, wp_growth(whole), true).text
                  : changes->normalizes ? "By share"
                                        : "No change",
                  note,
                  !has_changed           ? ""
                  : wp_growth(whole) > 0 ? "bad"
                                         : "good",
                  &changes->measure, &changes->after);
    for (size_t pass = 0, shown = 0; pass < 2; pass++) { /* what grew, and then what shrank */
        for (size_t i = 0; i < changes->rows.count && shown < WP_CARD_ROWS; i++) {
            struct wp_pair self = changes->rows.items[i].self;
            if (!wp_is_change(self) || (wp_growth(self) > 0) == pass)
                continue;
            snprintf(error, sizeof error, "\u00b1 %s",
                     wp_changes_figure(changes, self.margin, false).text);
            wp_card_begin_row(html->out, wp_changes_figure(changes, wp_growth(self), true).text, "",
                              changes->rows.items[i].site);
            wp_json_text(html->out, "error", self.margin > 0 ? error : "");
            wp_buffer_putc(html->out, '}');
            shown++;
        }
    }
    wp_card_end(html->out);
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
void wp_put_change_cards(struct wp_html *html) {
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
