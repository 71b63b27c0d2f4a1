#include "reader/view/json.h"

#include <string.h>

#include "pprof/outline.h"
#include "reader/analysis/function_totals.h"
#include "reader/analysis/warning_codes.h"
#include "reader/analysis/warnings.h"
#include "reader/text/text.h"
#include "reader/view/closeup.h"
#include "reader/view/report.h"
#include "reader/view/sections.h"
#include "reader/view/view.h"

void wp_json_separate(struct wp_buffer *out) {
    if (out->size && !strchr("[{", out->data[out->size - 1]))
        wp_buffer_putc(out, ',');
}

void wp_json_key(struct wp_buffer *out, const char *key) {
    wp_json_separate(out);
    wp_buffer_printf(out, "\"%s\":", key);
}

void wp_json_text(struct wp_buffer *out, const char *key, const char *text) {
    wp_json_key(out, key);
    wp_put_json(out, text);
}

void wp_json_integer(struct wp_buffer *out, const char *key, int64_t value) {
    wp_json_key(out, key);
    wp_put_integer(out, value);
}

void wp_json_flag(struct wp_buffer *out, const char *key, bool value) {
    wp_json_key(out, key);
    wp_buffer_puts(out, value ? "true" : "false");
}

void wp_json_times(struct wp_buffer *out, int64_t start, int64_t end, int64_t duration) {
    wp_json_integer(out, "time_nanos", start);
    wp_json_integer(out, "end_nanos", end);
    wp_json_integer(out, "duration_nanos", duration);
}

static void put_integer_or_null(struct wp_buffer *out, const char *key, int64_t value,
                                bool is_known) {
    wp_json_key(out, key);
    if (is_known)
        wp_put_integer(out, value);
    else
        wp_buffer_puts(out, "null");
}

void wp_json_ending(struct wp_buffer *out, const struct wp_program_ending *ending) {
    wp_json_text(out, "ending", ending->text);
    put_integer_or_null(out, "exit_status", ending->status, ending->status >= 0);
    put_integer_or_null(out, "signal", ending->signal, ending->signal > 0);
}

void wp_json_warnings(struct wp_buffer *out, const struct wp_buffer *warnings) {
    wp_json_key(out, "warnings");
    wp_put_json_warnings(out, warnings);
    wp_json_array(out, "warning_codes");
    WP_EACH_WARNING(warning, warnings) {
        wp_json_separate(out);
        wp_put_json(out, wp_warning_code(warning));
    }
    wp_buffer_putc(out, ']');
}

void wp_json_site(struct wp_buffer *out, const struct wp_stacks *stacks, uint32_t site) {
    wp_json_text(out, "function", wp_site_name(stacks, site)->text);
    wp_json_text(out, "file", wp_profile_string(stacks->profile, stacks->sites.items[site].file));
    wp_json_integer(out, "line", stacks->sites.items[site].line);
    wp_json_text(out, "library", wp_site_name(stacks, site)->library);
}

void wp_json_stack(struct wp_buffer *out, struct wp_stacks *stacks, size_t sample) {
    wp_json_array(out, "stack");
    for (size_t i = 0, depth = wp_stacks_load(stacks, sample); i < depth; i++) {
        wp_json_separate(out);
        wp_buffer_putc(out, '{');
        wp_json_site(out, stacks, stacks->stack[i]);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
}

void wp_json_array(struct wp_buffer *out, const char *key) {
    wp_json_key(out, key);
    wp_buffer_putc(out, '[');
}

void wp_json_element(struct wp_buffer *out) {
    wp_json_separate(out);
    wp_buffer_puts(out, "\n{");
}

struct writer {
    struct wp_buffer *out;
    struct wp_stacks stacks;
    struct wp_function_totals tally;
    const struct wp_options *options;
    size_t rows;
};

static void put_table(struct writer *writer, const struct wp_measure *measure,
                      const struct wp_part *part, size_t parts) {
    struct wp_buffer *out = writer->out;
    wp_json_element(out);
    wp_json_text(out, "type", measure->name);
    wp_json_text(out, "unit", measure->unit_name);
    wp_json_text(out, "group", part->name);
    wp_json_integer(out, "groups", (int64_t)parts);
    wp_json_integer(out, "total", part->total);
    wp_json_array(out, "functions");
    wp_function_totals_add_up(&writer->tally, &writer->stacks, measure, part,
                              writer->options->sort);
    for (size_t i = 0; i < WP_MIN(writer->tally.rows.count, writer->rows); i++) {
        const struct wp_row *row = &writer->tally.rows.items[i];
        wp_json_element(out);
        wp_json_site(out, &writer->stacks, row->site);
        wp_json_integer(out, "self", row->self);
        wp_json_integer(out, "total", row->total);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
    const struct wp_section *section = wp_section_for(measure);
    if (section->json_part)
        section->json_part(out, &writer->stacks, measure, part, writer->rows);
    wp_buffer_putc(out, '}');
}

static void put_types(struct writer *writer) {
    const struct wp_profile *profile = writer->stacks.profile;
    wp_json_array(writer->out, "types");
    for (size_t column = 0; column < profile->column_count; column++) {
        struct wp_measure measure = wp_measure_of(profile, column);
        struct wp_label_groups parts;
        measure.count_column = -1;
        wp_label_groups_divide(&parts, &writer->stacks, &measure, writer->options->group_by);
        if (!parts.list.count)
            put_table(writer, &measure, &(struct wp_part){.name = ""}, 1);
        for (size_t i = 0; i < WP_MIN(parts.list.count, writer->rows); i++)
            put_table(writer, &measure, &parts.list.items[i], parts.list.count);
        wp_label_groups_free(&parts);
    }
    wp_buffer_putc(writer->out, ']');
    for (const struct wp_section *const *section = wp_sections; *section; section++)
        if ((*section)->json_whole)
            (*section)->json_whole(writer->out, &writer->stacks, writer->rows);
}

int wp_view_json(const struct wp_profile *profile, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error) {
    struct writer writer = {out, .options = options,
                            .rows = options->rows ? options->rows : SIZE_MAX};
    int result = 0;
    if (wp_stacks_begin(&writer.stacks, profile, false)) {
        struct wp_buffer warnings = {0};
        wp_buffer_putc(out, '{');
        wp_json_text(out, "program", wp_program_name(profile));
        wp_json_times(out, profile->time_nanos,
                      profile->time_nanos > 0 ? wp_profile_end(profile) : 0,
                      profile->duration_nanos);
        struct wp_program_ending ending = wp_ending_of(profile);
        wp_json_ending(out, &ending);
        if (*options->rank)
            wp_json_ranking(out, &writer.stacks, options, &warnings);
        if (wp_closeup_of(options))
            result = wp_json_closeup(out, &writer.stacks, options, &warnings, error);
        wp_put_warnings(&warnings, &writer.stacks, false);
        wp_json_warnings(out, &warnings);
        if (!wp_closeup_of(options)) {
            wp_json_time(out, &writer.stacks);
            put_types(&writer);
        }
        wp_buffer_puts(out, "}\n");
        wp_buffer_free(&warnings);
    }
    wp_function_totals_free(&writer.tally);
    return wp_stacks_end(&writer.stacks, out, error) ?: result;
}

void wp_put_json_warnings(struct wp_buffer *out, const struct wp_buffer *warnings) {
    out->failed |= warnings->failed;
    wp_buffer_putc(out, '[');
    WP_EACH_WARNING(warning, warnings) {
        wp_buffer_puts(out, warning == warnings->data ? "" : ",");
        wp_put_json(out, warning);
    }
    wp_buffer_putc(out, ']');
}
