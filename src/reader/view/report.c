#include "reader/view/report.h"

#include <string.h>

#include "pprof/outline.h"
#include "reader/analysis/warnings.h"
#include "reader/text/times.h"
#include "reader/view/closeup.h"
#include "reader/view/sections.h"
#include "reader/view/view.h"

struct report {
    struct wp_page page;
    struct wp_stacks stacks;
    const struct wp_options *options;
};

static void put_heading(struct report *report) {
    struct wp_phrase extent = wp_extent(&report->stacks);
    wp_page_line(&report->page, 0);
    wp_page_put(&report->page, WP_BOLD, "%s", wp_program_name(report->stacks.profile));
    if (*extent.text)
        wp_page_put(&report->page, WP_PLAIN, ": %s", extent.text);
    const struct wp_profile *profile = report->stacks.profile;
    if (profile->time_nanos > 0) {
        wp_page_line(&report->page, 1);
        wp_page_put(&report->page, WP_DIM, "recorded %s",
                    wp_span_text(profile->time_nanos, wp_profile_end(profile)).text);
    }
}

/* The file may have been written with them, long ago. */
static void put_own_wrappers(struct report *report) {
    enum { MOST_NAMED = 3, NAME_WIDTH = 20 };
    size_t count = 0;
    for (size_t i = 1; i < report->stacks.names.count; i++) {
        const struct wp_name *name = &report->stacks.names.items[i];
        if (!name->is_own_wrapper || ++count > MOST_NAMED)
            continue;
        if (count == 1)
            wp_page_line(&report->page, 1);
        wp_page_put(&report->page, WP_DIM, "%s", count == 1 ? "charged to their callers: " : ", ");
        wp_page_name(&report->page, WP_DIM, name->text, NAME_WIDTH);
    }
    if (count > MOST_NAMED)
        wp_page_put(&report->page, WP_DIM, " and %zu more", count - MOST_NAMED);
}

/* They are sought only on request, so they are the question. */
static void move_leaks_first(struct wp_measure *measures, size_t count) {
    for (size_t i = 1; i < count; i++) {
        struct wp_measure leaks = measures[i];
        if (leaks.topic == WP_TOPIC_UNREACHABLE) {
            memmove(measures + 1, measures, i * sizeof *measures);
            measures[0] = leaks;
        }
    }
}

/* Other tables must not push a deadlock off the top of the screen. */
static bool lacks_room(const struct wp_page *page, size_t measures) {
    enum { LEAST_LINES_EACH = 2 };
    return !page->fixed_rows && !page->screen.live &&
           page->lines.count + measures * LEAST_LINES_EACH > page->screen.height;
}

static void put_sections(struct report *report) {
    const struct wp_profile *profile = report->stacks.profile;
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(profile, measures);
    /* The lock and state tables say more in less room, so beside other types they stand alone. */
    bool also_functions = report->page.fixed_rows || *report->options->group_by ||
                          (count && measures[0].topic >= WP_TOPIC_HOLDING);
    wp_put_elapsed(&report->page, profile);
    bool has_deadlock = wp_put_deadlocks(&report->page, &report->stacks);
    if (!has_deadlock)
        wp_put_spell(&report->page, &report->stacks);
    bool is_full = has_deadlock && lacks_room(&report->page, count);
    move_leaks_first(measures, count);
    const struct wp_section *shown = NULL;
    bool has_more = false;
    for (const struct wp_measure *measure = measures; measure < measures + count; measure++) {
        const struct wp_section *section = wp_section_for(measure);
        bool is_aside = wp_measure_is_aside(profile, measure);
        if (is_aside && measure->topic == WP_TOPIC_WAKING) /* it is in the lock section */
            continue;
        if (is_full && measure->topic != WP_TOPIC_OPEN_WAITS)
            continue;
        if (!shown || section != shown || !section->covers_all)
            has_more = section->text(&report->page, &report->stacks, report->options, measure);
        shown = section;
        if (also_functions && has_more && !is_aside && !wp_measure_goes_unsaid(profile, measure))
            wp_section_put_parts(&report->page, &report->stacks, report->options, measure,
                                 wp_put_functions, 2);
    }
    if (is_full) {
        wp_page_line(&report->page, 0);
        wp_page_put(&report->page, WP_DIM, "`wickprof report -n 10` shows the other tables too.");
    }
}

int wp_report_write(const struct wp_profile *profile, const struct wp_options *options,
                    const struct wp_screen *screen, struct wp_buffer *out, struct wp_error *error) {
    struct report report = {.options = options};
    struct wp_buffer warnings = {0};
    int result = 0;
    wp_page_begin(&report.page, screen, options);
    if (wp_stacks_begin(&report.stacks, profile, false)) {
        if (!screen->live)
            put_heading(&report);
        put_own_wrappers(&report);
        if (wp_closeup_of(options)) {
            result = wp_put_closeup(&report.page, &report.stacks, options, &warnings, error);
        } else if (*options->rank) {
            wp_put_ranking(&report.page, &report.stacks, options, &warnings);
        } else {
            put_sections(&report);
            wp_put_processes(&report.page, &report.stacks, options);
        }
        wp_put_warnings(&warnings, &report.stacks, screen->live);
        wp_page_warnings(&report.page, &warnings);
    }
    wp_buffer_free(&warnings);
    wp_page_end(&report.page, out);
    return wp_stacks_end(&report.stacks, out, error) ?: result;
}

int wp_view_report(const struct wp_profile *profile, const struct wp_options *options, int terminal,
                   struct wp_buffer *out, struct wp_error *error) {
    struct wp_screen screen = wp_screen_of(terminal);
    return wp_report_write(profile, options, &screen, out, error);
}
