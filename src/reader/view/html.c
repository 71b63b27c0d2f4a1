/* wp_view_html and wp_diff_html: the page of web/, with the profile inside it as JSON. */
#include "reader/view/html.h"

#include <stdio.h>

#include "pprof/outline.h"
#include "reader/analysis/endings.h"
#include "reader/analysis/function_totals.h"
#include "reader/analysis/warnings.h"
#include "reader/text/text.h"
#include "reader/text/times.h"
#include "reader/view/assets.h"
#include "reader/view/diff.h"
#include "reader/view/view.h"

void wp_html_number(struct wp_buffer *out, int64_t value) {
    wp_json_separate(out);
    wp_put_integer(out, value);
}

void wp_html_text(struct wp_buffer *out, const char *text) {
    wp_json_separate(out);
    wp_put_json(out, text);
}

static void put_side(struct wp_buffer *out, const char *name, const struct wp_diff_side *side) {
    char text[256];
    if (!side->start)
        return;
    snprintf(text, sizeof text, "%s %s", name, wp_span_text(side->start, side->end).text);
    wp_html_text(out, text);
}

static void put_heading(struct wp_html *html) {
    struct wp_buffer *out = html->out, warnings = {0};
    const struct wp_profile *profile = html->stacks->profile;
    wp_json_array(out, "about");
    if (html->changes) {
        const struct wp_diff *diff = html->changes->diff;
        put_side(out, "before", &diff->before);
        put_side(out, "after", &diff->after);
        wp_put_comment_warnings(&warnings, profile);
    } else {
        wp_html_text(out, wp_extent(html->stacks).text);
        wp_html_text(out, wp_ending_of(profile).text);
        if (profile->time_nanos > 0)
            wp_html_text(out, wp_span_text(profile->time_nanos, wp_profile_end(profile)).text);
        wp_put_warnings(&warnings, html->stacks, false);
    }
    wp_buffer_putc(out, ']');
    wp_json_array(out, "warnings");
    WP_EACH_WARNING(warning, &warnings) {
        wp_html_text(out, warning);
    }
    wp_buffer_putc(out, ']');
    out->failed |= warnings.failed;
    wp_buffer_free(&warnings);
}

static void put_data(struct wp_html *html) {
    struct wp_buffer *out = html->out;
    wp_buffer_putc(out, '{');
    put_heading(html);
    wp_json_text(out, "sort", html->options->sort == WP_SORT_SELF ? "self" : "total");
    wp_json_flag(out, "reversed", html->options->reversed);
    wp_json_flag(out, "isDiff", html->changes);
    wp_json_integer(out, "firstBefore",
                    (int64_t)(html->changes ? html->changes->diff->after_count
                                            : html->stacks->profile->samples.count));
    wp_html_put_stacks(html);
    wp_html_put_columns(html);
    wp_html_put_facets(html);
    wp_html_put_locks(html);
    wp_html_put_findings(html);
    wp_html_put_timeline(html);
    wp_html_put_source(html);
    wp_buffer_putc(out, '}');
}

static void put_page(struct wp_html *html) {
    struct wp_buffer *out = html->out;
    const char *title = html->options->title;
    wp_buffer_puts(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                        "<meta name=\"viewport\" content=\"width=device-width\">\n"
                        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                        "'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
                        "<title>");
    wp_put_xml(out, *title ? title : wp_program_name(html->stacks->profile));
    wp_buffer_printf(out,
                     "%s</title>\n<style>\n%s</style>\n%s"
                     "<script type=\"application/json\" id=\"data\">",
                     html->changes && !*title ? ": what changed" : "", wp_html_style, wp_html_body);
    put_data(html);
    wp_buffer_printf(out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n",
                     wp_html_script);
}

int wp_view_html(const struct wp_profile *profile, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error) {
    struct wp_stacks stacks;
    struct wp_html html = {out, options, .stacks = &stacks};
    if (wp_stacks_begin(&stacks, profile, false))
        wp_locks_find(&html.locks, &stacks);
    if (!stacks.failed)
        put_page(&html);
    wp_locks_free(&html.locks);
    return wp_stacks_end(&stacks, out, error);
}

int wp_diff_html(const struct wp_diff *diff, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error) {
    struct wp_changes changes;
    if (wp_changes_begin(&changes, diff, options))
        put_page(&(struct wp_html){out, options, &changes.stacks, .changes = &changes});
    return wp_changes_end(&changes, out, error);
}
