/* The page's sample types, with their values. */
#include <math.h>
#include <stdlib.h>

#include "reader/analysis/memory.h"
#include "reader/view/html.h"
#include "reader/view/palette.h"

/* What the report's title says of a part, and its stacks do not. */
static void put_note(struct wp_html *html, const struct wp_measure *measure,
                     const struct wp_part *part) {
    struct wp_buffer note = {0};
    if (html->changes) {
        if (!html->changes->has_errors)
            wp_buffer_puts(&note, "These files do not give their sampling error");
    } else if (measure->topic == WP_TOPIC_PEAK) {
        struct wp_phrase doubt = wp_peak_doubt(html->stacks->profile, measure->column, part);
        wp_buffer_printf(&note, "%s%s", *doubt.text ? "Sampled: " : "", doubt.text);
    } else if (measure->topic == WP_TOPIC_RESIDENT) {
        struct wp_residence residence;
        wp_residence_find(&residence, html->stacks, measure->column, part);
        const struct wp_account *account = wp_only_account(&residence);
        wp_buffer_puts(&note, wp_resident_sizes(&residence, part).text);
        if (account && account->is_final)
            wp_buffer_printf(&note, "; shown %s", wp_account_moment(account).text);
        free(residence.accounts.items);
    }
    html->stacks->failed |= note.failed;
    wp_json_text(html->out, "note", note.size ? note.data : "");
    wp_buffer_free(&note);
}

/* As digits and a power of ten, since printf's decimal point is the locale's. */
static void put_digits(struct wp_buffer *out, double value) {
    enum { DIGITS = 15 };
    int power = isnormal(value) ? (int)fmax(floor(log10(fabs(value))), -100) - DIGITS : 0;
    int64_t digits = isnormal(value) ? llround(value / pow(10, power)) : 0;
    for (; digits && digits % 10 == 0; digits /= 10)
        power++;
    wp_put_integer(out, digits);
    if (digits && power)
        wp_buffer_printf(out, "e%d", power);
}

static void put_real(struct wp_buffer *out, const char *key, double value) {
    wp_json_key(out, key);
    put_digits(out, value);
}

/* What web/margins.js needs to find the error of any figure of the part that was split last. */
static void put_chance(struct wp_buffer *out, const struct wp_changes *changes) {
    const struct wp_chance *chance = &changes->chance;
    struct wp_pair nothing = {0};
    wp_changes_set_margin(changes, &nothing);
    wp_json_key(out, "chance");
    wp_buffer_puts(out, "{\"whole\":{");
    put_real(out, "before", chance->whole.before);
    put_real(out, "after", chance->whole.after);
    put_real(out, "beforeVariance", chance->whole.before_variance);
    put_real(out, "afterVariance", chance->whole.after_variance);
    wp_buffer_putc(out, '}');
    put_real(out, "wholeMargin", changes->whole.margin);
    put_real(out, "leastMargin", nothing.margin);
    put_real(out, "weightRatio", chance->weight_ratio);
    wp_json_integer(out, "tables", chance->tables);
    wp_json_flag(out, "drifts", chance->drifts);
    wp_json_flag(out, "isNormalized", chance->is_normalized);
    wp_json_flag(out, "isNested", chance->is_nested);
    wp_buffer_putc(out, '}');
}

static bool has_wrappers(const struct wp_stacks *stacks, const struct wp_measure *measure) {
    return measure->wrapper || stacks->has_own_wrappers;
}

static void put_part(struct wp_html *html, const struct wp_measure *measure,
                     const struct wp_part *part) {
    struct wp_buffer *out = html->out;
    struct wp_stacks *stacks = html->stacks;
    wp_json_element(out);
    wp_json_text(out, "name", *part->name ? part->name : WP_PART_RUNNING);
    wp_json_flag(out, "isNamed", *part->name);
    put_note(html, measure, part);
    wp_json_array(out, "rows");
    for (size_t i = 0; i < part->sample_count; i++) {
        uint32_t sample = part->samples[i];
        size_t depth = has_wrappers(stacks, measure) ? wp_stacks_load(stacks, sample) : 0;
        wp_html_number(out, sample);
        wp_html_number(out, wp_sample_values(stacks->profile, sample)[measure->column]);
        wp_html_number(out, depth ? (int64_t)wp_stacks_skip(stacks, depth, measure->wrapper) : 0);
    }
    wp_buffer_putc(out, ']');
    if (html->changes && html->changes->has_errors) {
        put_chance(out, html->changes);
        wp_json_array(out, "variances");
        for (size_t i = 0; i < part->sample_count; i++) {
            wp_json_separate(out);
            put_digits(out, wp_sample_variance(stacks->profile, part->samples[i], measure->column));
        }
        wp_buffer_putc(out, ']');
    }
    wp_buffer_putc(out, '}');
}

static void put_parts(struct wp_html *html, struct wp_measure measure) {
    struct wp_label_groups parts;
    measure.count_column = -1;
    wp_label_groups_divide(&parts, html->stacks, &measure, "");
    wp_json_array(html->out, "parts");
    for (size_t i = 0; i < parts.list.count; i++)
        put_part(html, &measure, &parts.list.items[i]);
    wp_buffer_putc(html->out, ']');
    wp_label_groups_free(&parts);
}

static void put_compared_parts(struct wp_html *html, size_t column) {
    struct wp_changes *changes = html->changes;
    wp_changes_choose(changes, column, "");
    put_real(html->out, "beforeScale", changes->scale);
    if (changes->per_second)
        put_real(html->out, "seconds", (double)changes->diff->after.duration / 1e9);
    wp_json_array(html->out, "parts");
    for (size_t i = 0; i < changes->parts.list.count; i++) {
        wp_changes_split(changes, i);
        put_part(html, &changes->measure, &changes->parts.list.items[i]);
    }
    wp_buffer_putc(html->out, ']');
}

static const char *topic_word(enum wp_topic topic) {
    switch (topic) {
    case WP_TOPIC_CPU:
        return "cpu";
    case WP_TOPIC_ALLOCATED:
        return "allocated";
    case WP_TOPIC_WAKING:
        return "waking";
    case WP_TOPIC_RESIDENT:
        return "resident";
    default:
        return "";
    }
}

static void put_column(struct wp_html *html, size_t column) {
    static const char *const units[] = {
        [WP_UNIT_COUNT] = "count", [WP_UNIT_TIME] = "time", [WP_UNIT_BYTES] = "bytes"};
    struct wp_buffer *out = html->out;
    const struct wp_profile *profile = html->stacks->profile;
    struct wp_measure measure = wp_measure_of(profile, column);
    struct wp_palette palette = wp_palette_of(html->options, measure.topic);
    wp_json_element(out);
    wp_json_text(out, "name", measure.name);
    wp_json_text(out, "title", measure.title);
    wp_json_text(out, "topic", topic_word(measure.topic));
    wp_json_text(out, "unit", units[measure.unit.kind]);
    put_real(out, "scale", measure.unit.scale);
    wp_json_integer(out, "hue", palette.hue);
    wp_json_integer(out, "span", palette.span);
    wp_json_integer(out, "order", measure.topic);
    wp_json_integer(out, "countColumn", measure.count_column);
    wp_json_flag(out, "isCount", measure.is_count);
    wp_json_flag(out, "isMain", column == wp_main_column(profile));
    wp_json_flag(out, "hasWrappers", has_wrappers(html->stacks, &measure));
    wp_json_flag(out, "comesInBursts", measure.topic < WP_TOPIC_HOLDING);
    wp_json_flag(out, "goesUnsaid", wp_measure_goes_unsaid(profile, &measure));
    if (html->changes)
        put_compared_parts(html, column);
    else
        put_parts(html, measure);
    wp_buffer_putc(out, '}');
}

void wp_html_put_columns(struct wp_html *html) {
    wp_json_array(html->out, "columns");
    for (size_t column = 0; column < html->stacks->profile->column_count; column++)
        put_column(html, column);
    wp_buffer_putc(html->out, ']');
}
