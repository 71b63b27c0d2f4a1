#include "view/report.h"

#include <string.h>

#include "pprof/vocabulary.h"
#include "view/notes.h"
#include "view/tally.h"
#include "view/view.h"

/* A part after the first starts at this many ranks for each one before it. */
enum { PART_RANKS = 2 };

struct report {
    struct wp_page page;
    struct wp_stacks stacks;
    struct wp_tally tally;
    const struct wp_options *options;
};

static bool shows_objects(const struct wp_measure *measure) {
    return measure->count_column >= 0 && measure->unit.kind == WP_UNIT_BYTES;
}

static void put_heads(struct report *report, const struct wp_measure *measure, size_t rank) {
    struct wp_page *page = &report->page;
    wp_page_line(page, rank);
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, "self");
    wp_page_cell(page, WP_DIM, WP_SHARE_CELL, "%");
    wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, "total");
    wp_page_cell(page, WP_DIM, WP_SHARE_CELL + 1, shows_objects(measure) ? "objects" : "%");
    wp_page_put(page, WP_DIM, "  function");
}

static void put_rows(struct report *report, const struct wp_measure *measure, double whole,
                     size_t rank) {
    struct wp_page *page = &report->page;
    for (size_t i = 0; i < report->tally.rows.count; i++) {
        const struct wp_row *row = &report->tally.rows.items[i];
        double self = (double)row->self, total = (double)row->total;
        double value = report->options->sort == WP_SORT_SELF ? self : total;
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
        wp_page_site(page, &report->stacks, row->site);
    }
}

/* Ends the title, and adds the table. */
static void put_functions(struct report *report, const struct wp_measure *measure,
                          const struct wp_part *part, size_t rank, bool heads) {
    struct wp_page *page = &report->page;
    double whole = (double)part->total, duration = (double)report->stacks.profile->duration_nanos;
    wp_tally(&report->tally, &report->stacks, measure, part, report->options->sort);
    if (shows_objects(measure))
        wp_page_put(page, WP_PLAIN, " in %s object%s",
                    wp_amount((double)report->tally.count, WP_COUNTS).text,
                    report->tally.count == 1 ? "" : "s");
    if (duration > 0 && measure->subject == WP_SUBJECT_CPU && measure->unit.kind == WP_UNIT_TIME)
        wp_page_put(page, WP_PLAIN, ", %s cores",
                    wp_decimal(whole * measure->unit.scale / duration, 2).text);
    if (duration > 0 && measure->subject == WP_SUBJECT_ALLOCATED)
        wp_page_put(page, WP_PLAIN, ", %s/s",
                    wp_amount(whole * 1e9 / duration, measure->unit).text);
    if (*part->name)
        wp_page_put(page, WP_BOLD, "  (%s)", part->name);
    if (heads)
        put_heads(report, measure, WP_MAX(rank, 1u));
    put_rows(report, measure, whole, rank);
}

static void put_measure(struct report *report, const struct wp_measure *measure, bool as_states,
                        size_t first_rank) {
    struct wp_page *page = &report->page;
    struct wp_parts parts;
    wp_parts_divide(&parts, &report->stacks, measure, report->options->group_by);
    if (!parts.list.count) {
        wp_page_section(page, first_rank, measure->title);
        wp_page_put(page, WP_PLAIN, "  no samples");
    }
    for (size_t i = 0; i < parts.list.count && i < page->rows; i++) {
        const struct wp_part *part = &parts.list.items[i];
        size_t rank = first_rank + i * PART_RANKS;
        if (i) {
            wp_page_line(page, rank);
            wp_page_put(page, WP_TITLE, "%s", measure->title);
        } else {
            wp_page_section(page, rank, measure->title);
        }
        if (parts.list.count > 1)
            wp_page_put(page, WP_DIM, " %zu/%zu", i + 1, parts.list.count);
        wp_page_put(page, WP_BOLD, "  %s", wp_amount((double)part->total, measure->unit).text);
        if (as_states)
            wp_report_states(page, &report->stacks, measure, part, rank);
        else
            put_functions(report, measure, part, rank, !i);
    }
    wp_parts_free(&parts);
}

static void put_heading(struct report *report) {
    struct wp_phrase extent = wp_extent(&report->stacks);
    wp_page_line(&report->page, 0);
    wp_page_put(&report->page, WP_BOLD, "%s", wp_program_name(report->stacks.profile));
    if (*extent.text)
        wp_page_put(&report->page, WP_PLAIN, ": %s", extent.text);
}

static void put_sections(struct report *report) {
    const struct wp_profile *profile = report->stacks.profile;
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(profile, measures);
    /* The lock and state tables say more in less room, so beside other types they stand alone. */
    bool also_functions = report->page.fixed_rows || *report->options->group_by ||
                          (count && measures[0].subject >= WP_SUBJECT_HOLDING);
    bool locks_shown = false;
    for (const struct wp_measure *measure = measures; measure < measures + count; measure++) {
        bool as_states = measure->subject == WP_SUBJECT_THREADS ||
                         (measure->subject == WP_SUBJECT_WALL &&
                          wp_profile_find_string(profile, WP_LABEL_STATE));
        if (!wp_measure_is_wait(measure)) {
            put_measure(report, measure, as_states, 0);
        } else if (!locks_shown) {
            wp_report_locks(&report->page, &report->stacks);
            locks_shown = true;
        }
        if (also_functions &&
            (wp_measure_is_wait(measure) || (as_states && measure->subject == WP_SUBJECT_WALL)))
            put_measure(report, measure, false, 2);
    }
}

int wp_report_write(const struct wp_profile *profile, const struct wp_options *options,
                    const struct wp_screen *screen, struct wp_buffer *out, struct wp_error *error) {
    struct report report = {.options = options};
    struct wp_buffer warnings = {0};
    wp_page_begin(&report.page, screen, options);
    if (wp_stacks_begin(&report.stacks, profile, false)) {
        if (!screen->live)
            put_heading(&report);
        put_sections(&report);
        wp_put_warnings(&warnings, &report.stacks, screen->live);
        wp_page_warnings(&report.page, &warnings);
    }
    wp_buffer_free(&warnings);
    wp_tally_free(&report.tally);
    wp_page_end(&report.page, out);
    return wp_stacks_end(&report.stacks, out, error);
}

int wp_view_report(const struct wp_profile *profile, const struct wp_options *options, int terminal,
                   struct wp_buffer *out, struct wp_error *error) {
    struct wp_screen screen = wp_screen_of(terminal);
    return wp_report_write(profile, options, &screen, out, error);
}
