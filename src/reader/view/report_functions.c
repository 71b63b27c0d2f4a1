/* The section that lists a type's heaviest functions. */
#include <stdlib.h>

#include "reader/analysis/function_totals.h"
#include "reader/analysis/helper_callers.h"
#include "reader/analysis/memory.h"
#include "reader/view/report.h"
#include "reader/view/sections.h"

static bool shows_objects(const struct wp_measure *measure) {
    return measure->count_column >= 0 && measure->unit.kind == WP_UNIT_BYTES;
}

static void put_heads(struct wp_page *page, const struct wp_measure *measure, size_t rank) {
    wp_page_line(page, rank);
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, "self");
    wp_page_cell(page, WP_DIM, WP_SHARE_CELL, "%");
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, "total");
    wp_page_cell(page, WP_DIM, WP_SHARE_CELL + 1, shows_objects(measure) ? "objects" : "%");
    wp_page_put(page, WP_DIM, "  function");
}

void wp_put_helper_callers(struct wp_page *page, struct wp_stacks *stacks,
                           const struct wp_measure *measure, const struct wp_part *part,
                           uint32_t site, int64_t self, int column, size_t rank) {
    enum { MOST_CALLERS = 3, SLIGHT_PART = 20 };
    if (page->fixed_rows || page->screen.live)
        return;
    struct wp_helper_callers found;
    wp_helper_callers_find(&found, stacks, measure, part, stacks->sites.items[site].name, self);
    for (size_t i = 0; i < found.between_count; i++) {
        wp_page_line(page, rank + 1);
        wp_page_cell(page, WP_DIM, column - WP_SHARE_CELL, "via");
        wp_page_put(page, WP_PLAIN, "%*s    ", WP_SHARE_CELL, "");
        wp_page_site(page, stacks, found.between[i]);
    }
    for (size_t i = 0; i < WP_MIN(found.list.count, (size_t)MOST_CALLERS); i++) {
        const struct wp_neighbour *caller = &found.list.items[i];
        if (i && caller->value < self / SLIGHT_PART)
            break;
        wp_page_line(page, rank + 1 + i);
        wp_page_cell(page, WP_DIM, column - WP_SHARE_CELL, i ? "" : "from");
        wp_page_cell(page, WP_PLAIN, WP_SHARE_CELL,
                     wp_percent((double)caller->value, (double)self).text);
        wp_page_put(page, WP_PLAIN, "    ");
        wp_page_site(page, stacks, caller->site);
    }
    free(found.list.items);
}

static void put_rows(struct wp_page *page, struct wp_stacks *stacks,
                     const struct wp_options *options, const struct wp_function_totals *tally,
                     const struct wp_measure *measure, const struct wp_part *part, size_t rank) {
    double whole = part->magnitude;
    for (size_t i = 0; i < tally->rows.count; i++) {
        const struct wp_row *row = &tally->rows.items[i];
        double self = (double)row->self, total = (double)row->total;
        double value = options->sort == WP_SORT_SELF ? self : total;
        if (wp_page_omits(page, i, value, whole) || (value == 0 && !page->fixed_rows))
            break;
        wp_page_line(page, rank + i);
        wp_page_cell(page, WP_BOLD, WP_AMOUNT_CELL, wp_amount(self, measure->unit).text);
        wp_page_cell(page, wp_share_style(self, whole), WP_SHARE_CELL,
                     wp_percent(self, whole).text);
        wp_page_cell(page, WP_PLAIN, WP_AMOUNT_CELL, wp_amount(total, measure->unit).text);
        wp_page_cell(page, WP_PLAIN, WP_SHARE_CELL + 1,
                     shows_objects(measure) ? wp_amount((double)row->count, WP_COUNTS).text
                                            : wp_percent(total, whole).text);
        wp_page_put(page, WP_PLAIN, "  ");
        wp_page_site(page, stacks, row->site);
        if (!i && options->sort == WP_SORT_SELF)
            wp_put_helper_callers(page, stacks, measure, part, row->site, row->self,
                                  2 * (WP_AMOUNT_CELL + WP_SHARE_CELL) + 1, rank);
    }
}

void wp_put_functions(struct wp_page *page, struct wp_stacks *stacks,
                      const struct wp_options *options, const struct wp_measure *measure,
                      const struct wp_part *part, size_t rank, bool is_first) {
    struct wp_function_totals tally = {0};
    double whole = (double)part->total, duration = (double)stacks->profile->duration_nanos;
    wp_function_totals_add_up(&tally, stacks, measure, part, options->sort);
    if (shows_objects(measure))
        wp_page_put(page, WP_PLAIN, " in %s object%s",
                    wp_amount((double)tally.count, WP_COUNTS).text, tally.count == 1 ? "" : "s");
    if (duration > 0 && measure->topic == WP_TOPIC_CPU && measure->unit.kind == WP_UNIT_TIME)
        wp_page_put(page, WP_PLAIN, ", %s cores",
                    wp_decimal(whole * measure->unit.scale / duration, 2).text);
    if (duration > 0 && measure->topic == WP_TOPIC_ALLOCATED)
        wp_page_put(page, WP_PLAIN, ", %s/s",
                    wp_amount(whole * 1e9 / duration, measure->unit).text);
    struct wp_phrase doubt = measure->topic == WP_TOPIC_PEAK
                                 ? wp_peak_doubt(stacks->profile, measure->column, part)
                                 : (struct wp_phrase){""};
    if (*doubt.text)
        wp_page_put(page, WP_PLAIN, ", %s", doubt.text);
    if (*part->name)
        wp_page_put(page, WP_BOLD, "  (%s)", part->name);
    if (is_first)
        put_heads(page, measure, WP_MAX(rank, 1u));
    put_rows(page, stacks, options, &tally, measure, part, rank);
    wp_function_totals_free(&tally);
}

static bool applies(const struct wp_measure *measure) {
    return measure;
}

static bool put_text(struct wp_page *page, struct wp_stacks *stacks,
                     const struct wp_options *options, const struct wp_measure *measure) {
    if (!wp_measure_goes_unsaid(stacks->profile, measure))
        wp_section_put_parts(page, stacks, options, measure, wp_put_functions, 0);
    return false;
}

/* In JSON every type has its functions. */
const struct wp_section wp_functions_section = {applies, .text = put_text};
