/* wp_diff_report and wp_diff_json. */
#include <math.h>

#include "reader/analysis/verdict.h"
#include "reader/analysis/warnings.h"
#include "reader/text/times.h"
#include "reader/view/diff.h"
#include "reader/view/json.h"
#include "reader/view/report.h"

enum { CHANGE_CELL = WP_AMOUNT_CELL + 1, SHARE_CELL = WP_SHARE_CELL + 1 };

static struct wp_figure signed_percent(double growth, double whole) {
    struct wp_figure figure = wp_percent(growth, whole);
    if (growth > 0 && whole != 0) {
        memmove(figure.text + 1, figure.text, sizeof figure.text - 2);
        figure.text[0] = '+';
    }
    return figure;
}

static enum wp_style style_of(struct wp_pair pair) {
    return wp_growth(pair) > 0 ? WP_HOT : WP_GOOD;
}

static int cell_width(const struct wp_changes *changes, int plain) {
    return plain + (changes->per_second ? (int)strlen("/s") : 0);
}

static void put_side(struct wp_page *page, const char *name, const struct wp_diff_side *side) {
    wp_page_line(page, 0);
    wp_page_put(page, WP_BOLD, "%-8s", name);
    wp_page_put(page, WP_PLAIN, "%s",
                side->start ? wp_span_text(side->start, side->end).text : "at an unknown time");
    if (side->duration)
        wp_page_put(page, WP_PLAIN, ", %s", wp_amount((double)side->duration, WP_NANOSECONDS).text);
}

static void put_sides(struct wp_page *page, const struct wp_diff *diff) {
    if (page->screen.live || (!diff->before.start && !diff->after.start))
        return;
    put_side(page, "before", &diff->before);
    put_side(page, "after", &diff->after);
    if (diff->per_second)
        wp_page_put(page, WP_DIM, "; compared per second (see --compare)");
}

static bool shows_margin(const struct wp_changes *changes) {
    return changes->whole.margin > 0 && !changes->chance.is_normalized;
}

static void put_title(struct wp_page *page, const struct wp_changes *changes, size_t rank) {
    struct wp_pair whole = changes->whole;
    double normalized = changes->per_second ? 1 : changes->scale;
    wp_page_section(page, rank, changes->measure.title);
    wp_page_put(page, WP_PLAIN, "  %s -> %s",
                wp_changes_figure(changes, whole.before / normalized, false).text,
                wp_changes_figure(changes, whole.after, false).text);
    if (normalized != 1)
        wp_page_put(page, WP_PLAIN, ", before scaled by %s", wp_decimal(normalized, 3).text);
    if (wp_is_change(whole))
        wp_page_put(page, style_of(whole), "  %s",
                    wp_changes_figure(changes, wp_growth(whole), true).text);
    else if (shows_margin(changes))
        wp_page_put(page, WP_PLAIN, "  no change");
    if (shows_margin(changes))
        wp_page_put(page, WP_DIM, " +/- %s", wp_changes_figure(changes, whole.margin, false).text);
    if (wp_is_change(whole) && whole.before != 0)
        wp_page_put(page, WP_PLAIN, " (%s)", signed_percent(wp_growth(whole), whole.before).text);
    if (*changes->after.name)
        wp_page_put(page, WP_BOLD, "  (%s)", changes->after.name);
}

static void put_heads(struct wp_page *page, const struct wp_changes *changes, bool by_self,
                      size_t rank) {
    wp_page_line(page, rank);
    wp_page_cell(page, WP_DIM, cell_width(changes, CHANGE_CELL), by_self ? "self" : "total");
    if (changes->has_errors)
        wp_page_cell(page, WP_DIM, cell_width(changes, WP_AMOUNT_CELL), "+/-");
    wp_page_cell(page, WP_DIM, SHARE_CELL, "of all");
    wp_page_cell(page, WP_DIM, cell_width(changes, WP_AMOUNT_CELL), "before");
    wp_page_cell(page, WP_DIM, cell_width(changes, WP_AMOUNT_CELL), "after");
    wp_page_put(page, WP_DIM, "  function");
}

static void put_rows(struct wp_page *page, const struct wp_changes *changes, size_t rank) {
    bool by_self = changes->options->sort == WP_SORT_SELF;
    double largest = 0;
    bool has_changes = changes->rows.count && wp_is_change(by_self ? changes->rows.items->self
                                                                   : changes->rows.items->total);
    if (!has_changes && !wp_is_change(changes->whole) && !shows_margin(changes))
        wp_page_put(page, WP_PLAIN, "  no change");
    for (size_t i = 0; i < changes->rows.count; i++) {
        const struct wp_changed *row = &changes->rows.items[i];
        struct wp_pair pair = by_self ? row->self : row->total;
        double growth = wp_growth(pair);
        largest = fmax(largest, fabs(growth));
        bool is_change = wp_is_change(pair);
        if (!(page->fixed_rows ? wp_differs(pair) : is_change) ||
            wp_page_omits(page, i, growth, largest))
            break;
        if (!i)
            put_heads(page, changes, by_self, WP_MAX(rank, (size_t)1));
        wp_page_line(page, rank + i);
        wp_page_cell(page, is_change ? style_of(pair) : WP_DIM, cell_width(changes, CHANGE_CELL),
                     is_change ? wp_changes_figure(changes, growth, true).text : "no change");
        if (changes->has_errors)
            wp_page_cell(page, WP_DIM, cell_width(changes, WP_AMOUNT_CELL),
                         wp_changes_figure(changes, pair.margin, false).text);
        wp_page_cell(page, WP_PLAIN, SHARE_CELL,
                     is_change ? signed_percent(growth, changes->whole.before).text : "");
        wp_page_cell(page, WP_PLAIN, cell_width(changes, WP_AMOUNT_CELL),
                     wp_changes_figure(changes, pair.before, false).text);
        wp_page_cell(page, WP_PLAIN, cell_width(changes, WP_AMOUNT_CELL),
                     wp_changes_figure(changes, pair.after, false).text);
        wp_page_put(page, WP_PLAIN, "  ");
        wp_page_site(page, &changes->stacks, row->site);
    }
}

int wp_diff_report(const struct wp_diff *diff, const struct wp_options *options,
                   const struct wp_screen *screen, struct wp_buffer *out, struct wp_error *error) {
    struct wp_measure measures[WP_MAX_COLUMNS];
    struct wp_changes changes;
    struct wp_buffer warnings = {0};
    struct wp_page page;
    wp_page_begin(&page, screen, options);
    put_sides(&page, diff);
    size_t count =
        wp_changes_begin(&changes, diff, options) ? wp_measures_list(diff->profile, measures) : 0;
    for (size_t i = 0; i < count; i++) {
        if (wp_measure_goes_unsaid(diff->profile, &measures[i]))
            continue;
        size_t parts = wp_changes_choose(&changes, measures[i].column, options->group_by);
        for (size_t part = 0; part < parts && part < page.rows; part++) {
            wp_changes_tally(&changes, part, options->sort);
            put_title(&page, &changes, part * 2);
            put_rows(&page, &changes, part * 2);
        }
    }
    wp_put_comment_warnings(&warnings, diff->profile);
    wp_page_warnings(&page, &warnings);
    wp_buffer_free(&warnings);
    wp_page_end(&page, out);
    return wp_changes_end(&changes, out, error);
}

static void put_pair(struct wp_buffer *out, bool has_errors, const char *key, struct wp_pair pair) {
    wp_json_key(out, key);
    wp_buffer_printf(out, "{\"before\":%s,\"after\":%s,\"change\":%s,\"error\":%s,\"changed\":%s}",
                     wp_decimal(pair.before, 0).text, wp_decimal(pair.after, 0).text,
                     wp_decimal(wp_growth(pair), 0).text,
                     has_errors ? wp_decimal(pair.margin, 0).text : "null",
                     wp_is_change(pair) ? "true" : "false");
}

static void put_json_table(struct wp_buffer *out, const struct wp_changes *changes, size_t parts) {
    size_t most = changes->options->rows ? changes->options->rows : SIZE_MAX;
    wp_json_element(out);
    wp_json_text(out, "type", changes->measure.name);
    wp_json_text(out, "unit", changes->measure.unit_name);
    wp_json_text(out, "group", changes->after.name);
    wp_json_integer(out, "groups", (int64_t)parts);
    wp_json_flag(out, "scaled", changes->scale != 1);
    put_pair(out, changes->has_errors, "total", changes->whole);
    wp_json_array(out, "functions");
    for (size_t i = 0; i < WP_MIN(changes->rows.count, most); i++) {
        wp_json_element(out);
        wp_json_site(out, &changes->stacks, changes->rows.items[i].site);
        put_pair(out, changes->has_errors, "self", changes->rows.items[i].self);
        put_pair(out, changes->has_errors, "total", changes->rows.items[i].total);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_puts(out, "]}");
}

static void put_json_side(struct wp_buffer *out, const char *key, const struct wp_diff_side *side) {
    wp_json_key(out, key);
    wp_buffer_putc(out, '{');
    wp_json_times(out, side->start, side->end, side->duration);
    wp_json_ending(out, &side->ending);
    wp_buffer_putc(out, '}');
}

static void put_finding(void *out, const struct wp_finding *finding) {
    wp_json_element(out);
    wp_json_text(out, "type", finding->type);
    wp_json_text(out, "function", finding->function ?: "");
    put_pair(out, finding->has_errors, "cost", finding->pair);
    wp_json_text(out, "text", finding->text);
    wp_buffer_putc(out, '}');
}

static void put_verdict(struct wp_buffer *out, struct wp_changes *changes) {
    bool is_void = wp_diff_check_endings(changes->diff, NULL);
    wp_json_array(out, "findings");
    size_t empty = out->size;
    if (!is_void)
        wp_changes_judge(changes, put_finding, out);
    const char *verdict = is_void ? "not_comparable" : out->size > empty ? "grew" : "passed";
    wp_buffer_putc(out, ']');
    wp_json_text(out, "verdict", verdict);
}

int wp_diff_json(const struct wp_diff *diff, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error) {
    struct wp_changes changes;
    struct wp_buffer warnings = {0};
    size_t count = wp_changes_begin(&changes, diff, options) ? diff->profile->column_count : 0;
    wp_put_comment_warnings(&warnings, diff->profile);
    wp_buffer_putc(out, '{');
    wp_json_flag(out, "normalized", options->normalize);
    wp_json_flag(out, "per_second", diff->per_second);
    put_json_side(out, "before", &diff->before);
    put_json_side(out, "after", &diff->after);
    put_verdict(out, &changes);
    wp_json_warnings(out, &warnings);
    wp_json_array(out, "types");
    for (size_t column = 0; column < count; column++) {
        size_t parts = wp_changes_choose(&changes, column, options->group_by);
        for (size_t part = 0; part < parts && (!options->rows || part < options->rows); part++) {
            wp_changes_tally(&changes, part, options->sort);
            put_json_table(out, &changes, parts);
        }
    }
    wp_buffer_puts(out, "]}\n");
    wp_buffer_free(&warnings);
    return wp_changes_end(&changes, out, error);
}
