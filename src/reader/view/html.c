/* wp_view_html: the page of web/, and the profile as JSON in the shape that web/model.js states. */
#include <stdlib.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/analysis/call_tree.h"
#include "reader/analysis/label_groups.h"
#include "reader/analysis/locks.h"
#include "reader/analysis/measures.h"
#include "reader/analysis/memory.h"
#include "reader/analysis/names.h"
#include "reader/analysis/warnings.h"
#include "reader/text/text.h"
#include "reader/view/assets.h"
#include "reader/view/json.h"
#include "reader/view/palette.h"
#include "reader/view/view.h"

/* Each label becomes a menu, which is no use beyond this. Threads and processes always get one. */
enum { MOST_LABELS = 8, MOST_CHOICES = 200 };

struct document {
    struct wp_buffer *out;
    const struct wp_options *options;
    struct wp_stacks stacks;
    uint32_t *by_sample; /* scratch */
};

static void put_item(struct wp_buffer *out, int64_t value) {
    wp_json_separate(out);
    wp_put_integer(out, value);
}

static void put_text_item(struct wp_buffer *out, const char *text) {
    wp_json_separate(out);
    wp_put_json(out, text);
}

static void put_names(struct document *document) {
    struct wp_buffer *out = document->out;
    const struct wp_stacks *stacks = &document->stacks;
    char bare[WP_BARE_NAME_MAX];
    wp_json_array(out, "functions");
    for (size_t i = 0; i < stacks->names.count; i++) {
        const struct wp_name *name = &stacks->names.items[i];
        wp_json_separate(out);
        wp_buffer_putc(out, '[');
        put_text_item(out, i ? name->text : "all");
        put_text_item(out, wp_name_short(name->text, bare));
        put_text_item(out, name->library);
        put_item(out, wp_shade_of(document->options, name));
        wp_buffer_putc(out, ']');
    }
    wp_buffer_putc(out, ']');
    wp_json_array(out, "siteFunctions");
    for (size_t i = 0; i < stacks->sites.count; i++)
        put_item(out, stacks->sites.items[i].name);
    wp_buffer_putc(out, ']');
    wp_json_array(out, "sitePlaces");
    for (uint32_t i = 0; i < stacks->sites.count; i++)
        put_text_item(out, wp_site_place(stacks, i).text);
    wp_buffer_putc(out, ']');
}

static void put_tree(struct document *document) {
    struct wp_buffer *out = document->out;
    size_t sample_count = document->stacks.profile->samples.count;
    struct wp_call_tree tree;
    wp_call_tree_begin(&tree, &document->stacks);
    for (size_t sample = 0; sample < sample_count; sample++)
        document->by_sample[sample] = wp_call_tree_add_sample(&tree, 0, sample, false);
    wp_call_tree_sort(&tree);
    if (!document->stacks.failed) {
        wp_json_array(out, "tree");
        for (size_t i = 0; i < tree.nodes.count; i++) {
            const struct wp_node *node = &tree.nodes.items[tree.order[i]];
            put_item(out, node->depth);
            put_item(out, (int64_t)node->name * 2 + node->inlined);
        }
        wp_buffer_putc(out, ']');
        wp_json_array(out, "leaves");
        for (size_t sample = 0; sample < sample_count; sample++)
            put_item(out, tree.position[document->by_sample[sample]]);
        wp_buffer_putc(out, ']');
    }
    wp_call_tree_free(&tree);
}

static void put_facet(struct document *document, const char *key, size_t most_choices) {
    struct wp_buffer *out = document->out;
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, &document->stacks, NULL, key);
    if (parts.list.count > 1 && parts.list.count <= most_choices) {
        wp_json_element(out);
        wp_json_text(out, "key", key);
        wp_json_array(out, "choices");
        for (uint32_t i = 0; i < parts.list.count; i++) {
            const struct wp_part *part = &parts.list.items[i];
            put_text_item(out, part->name);
            for (size_t k = 0; k < part->sample_count; k++)
                document->by_sample[part->samples[k]] = i;
        }
        wp_buffer_putc(out, ']');
        wp_json_array(out, "bySample");
        for (size_t sample = 0; sample < document->stacks.profile->samples.count; sample++)
            put_item(out, document->by_sample[sample]);
        wp_buffer_puts(out, "]}");
    }
    wp_label_groups_free(&parts);
}

static void put_facets(struct document *document) {
    const struct wp_profile *profile = document->stacks.profile;
    const char *seen[11 + MOST_LABELS] = {WP_LABEL_PROGRAM, WP_LABEL_PID,  WP_LABEL_THREAD,
                                          WP_LABEL_TID,     WP_LABEL_SPAN, WP_LABEL_TRACE,
                                          WP_LABEL_ENDED,   WP_BY_PROCESS, WP_LABEL_TITLE,
                                          WP_LABEL_INPUT,   WP_ROLE};
    size_t count = WP_COUNT(seen) - MOST_LABELS;
    wp_json_array(document->out, "facets");
    put_facet(document, WP_ROLE, SIZE_MAX);
    put_facet(document, WP_BY_PROCESS, SIZE_MAX);
    put_facet(document, WP_BY_THREAD, SIZE_MAX);
    for (size_t i = 1; i < profile->labels.count && count < WP_COUNT(seen); i++) {
        const char *key = wp_profile_string(profile, profile->labels.items[i].key);
        size_t at = 0;
        while (at < count && strcmp(seen[at], key) != 0)
            at++;
        if (at == count && profile->labels.items[i].text) {
            seen[count++] = key;
            put_facet(document, key, strcmp(key, WP_LABEL_LOCK) ? MOST_CHOICES : SIZE_MAX);
        }
    }
    wp_buffer_putc(document->out, ']');
}

/* What the report's title says of a part, and its stacks do not. */
static void put_note(struct document *document, const struct wp_measure *measure,
                     const struct wp_part *part) {
    struct wp_buffer note = {0};
    if (measure->topic == WP_TOPIC_PEAK) {
        struct wp_phrase doubt = wp_peak_doubt(document->stacks.profile, measure->column, part);
        wp_buffer_printf(&note, "%s%s", *doubt.text ? "Sampled: " : "", doubt.text);
    } else if (measure->topic == WP_TOPIC_RESIDENT) {
        struct wp_residence residence;
        wp_residence_find(&residence, &document->stacks, measure->column, part);
        const struct wp_account *account = wp_only_account(&residence);
        wp_buffer_puts(&note, wp_resident_sizes(&residence, part).text);
        if (account && account->is_final)
            wp_buffer_printf(&note, "; shown %s", wp_account_moment(account).text);
        free(residence.accounts.items);
    }
    document->stacks.failed |= note.failed;
    wp_json_text(document->out, "note", note.size ? note.data : "");
    wp_buffer_free(&note);
}

static void put_part(struct document *document, const struct wp_measure *measure,
                     const struct wp_part *part) {
    struct wp_buffer *out = document->out;
    struct wp_stacks *stacks = &document->stacks;
    wp_json_element(out);
    wp_json_text(out, "name", part->name);
    put_note(document, measure, part);
    wp_json_array(out, "rows");
    for (size_t i = 0; i < part->sample_count; i++) {
        uint32_t sample = part->samples[i];
        size_t skip = wp_stacks_skip(stacks, wp_stacks_load(stacks, sample), measure->wrapper);
        put_item(out, sample);
        put_item(out, wp_sample_values(stacks->profile, sample)[measure->column]);
        put_item(out, (int64_t)skip);
        put_item(out, stacks->stack[skip]);
    }
    wp_buffer_puts(out, "]}");
}

static void put_column(struct document *document, size_t column) {
    static const char *const units[] = {
        [WP_UNIT_COUNT] = "count", [WP_UNIT_TIME] = "time", [WP_UNIT_BYTES] = "bytes"};
    struct wp_buffer *out = document->out;
    struct wp_measure measure = wp_measure_of(document->stacks.profile, column);
    struct wp_palette palette = wp_palette_of(document->options, measure.topic);
    measure.count_column = -1;
    wp_json_element(out);
    wp_json_text(out, "name", measure.name);
    wp_json_text(out, "title", measure.title);
    wp_json_text(out, "unit", units[measure.unit.kind]);
    wp_json_integer(out, "scale", (int64_t)measure.unit.scale);
    wp_json_integer(out, "hue", palette.hue);
    wp_json_integer(out, "span", palette.span);
    wp_json_integer(out, "order", (int64_t)measure.topic * 2 + measure.is_count);
    wp_json_flag(out, "main", column == wp_main_column(document->stacks.profile));
    wp_json_flag(out, "hasWrappers", measure.wrapper);
    wp_json_array(out, "parts");
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, &document->stacks, &measure, "");
    for (size_t i = 0; i < parts.list.count; i++)
        put_part(document, &measure, &parts.list.items[i]);
    wp_label_groups_free(&parts);
    wp_buffer_puts(out, "]}");
}

static void put_locks(struct document *document) {
    struct wp_buffer *out = document->out;
    struct wp_locks locks;
    wp_locks_find(&locks, &document->stacks);
    wp_json_flag(out, "hasWaits", locks.recorded);
    wp_json_flag(out, "waitsAreTimed", locks.has_time);
    wp_json_array(out, "locks");
    for (size_t i = 0; i < locks.list.count; i++) {
        wp_json_element(out);
        wp_json_text(out, "name", locks.list.items[i].name);
        wp_json_text(out, "kind", locks.list.items[i].kind);
        wp_json_flag(out, "contended", locks.list.items[i].contended);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
    wp_json_array(out, "waits");
    for (size_t i = 0; i < locks.waits.count; i++) {
        const struct wp_wait *wait = &locks.waits.items[i];
        const int64_t fields[] = {wait->sample,           wait->lock,      wait->role, wait->site,
                                  wait->cost.nanoseconds, wait->cost.count};
        for (size_t k = 0; k < WP_COUNT(fields); k++)
            put_item(out, fields[k]);
    }
    wp_buffer_putc(out, ']');
    wp_locks_free(&locks);
}

static void put_data(struct document *document) {
    struct wp_buffer *out = document->out, warnings = {0};
    wp_buffer_putc(out, '{');
    wp_json_text(out, "extent", wp_extent(&document->stacks).text);
    wp_json_integer(out, "time", document->stacks.profile->time_nanos / 1000000);
    wp_put_warnings(&warnings, &document->stacks, false);
    wp_json_key(out, "warnings");
    wp_put_json_warnings(out, &warnings);
    wp_buffer_free(&warnings);
    put_names(document);
    put_tree(document);
    put_facets(document);
    wp_json_array(out, "columns");
    for (size_t column = 0; column < document->stacks.profile->column_count; column++)
        put_column(document, column);
    wp_buffer_putc(out, ']');
    put_locks(document);
    wp_buffer_putc(out, '}');
}

int wp_view_html(const struct wp_profile *profile, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error) {
    struct document document = {out, .options = options};
    if (wp_stacks_begin(&document.stacks, profile, false))
        document.by_sample =
            wp_stacks_calloc(&document.stacks, profile->samples.count, sizeof(uint32_t));
    if (document.by_sample) {
        wp_buffer_puts(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                            "<meta name=\"viewport\" content=\"width=device-width\">\n"
                            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                            "'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
                            "<title>");
        wp_put_xml(out, *options->title ? options->title : wp_program_name(profile));
        wp_buffer_printf(out,
                         "</title>\n<style>\n%s</style>\n%s"
                         "<script type=\"application/json\" id=\"data\">",
                         wp_html_style, wp_html_body);
        put_data(&document);
        wp_buffer_printf(out, "</script>\n<script>\n%s</script>\n</html>\n", wp_html_script);
    }
    free(document.by_sample);
    return wp_stacks_end(&document.stacks, out, error);
}
