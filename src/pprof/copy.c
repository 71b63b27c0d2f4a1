#include "pprof/copy.h"

#include <stdlib.h>

#include "pprof/timeline.h"

bool wp_copy_begin_bare(struct wp_copy *copy, const struct wp_profile *from,
                        struct wp_profile *to) {
    *copy = (struct wp_copy){
        .from = from,
        .to = to,
        .strings = calloc(from->strings.count, sizeof(uint32_t)),
        .mappings = calloc(from->mappings.count, sizeof(uint32_t)),
        .functions = calloc(from->functions.count, sizeof(uint32_t)),
        .locations = calloc(from->locations.count, sizeof(uint32_t)),
    };
    if (!copy->strings || !copy->mappings || !copy->functions || !copy->locations)
        to->failed = true;
    return !to->failed;
}

bool wp_copy_begin(struct wp_copy *copy, const struct wp_profile *from, struct wp_profile *to) {
    if (wp_copy_begin_bare(copy, from, to) && from->mappings.count > 1)
        wp_copy_mapping(copy, 1);
    return !to->failed;
}

void wp_copy_end(struct wp_copy *copy) {
    free(copy->strings);
    free(copy->mappings);
    free(copy->functions);
    free(copy->locations);
    free(copy->frames.items);
    free(copy->labels.items);
    free(copy->lines.items);
    *copy = (struct wp_copy){0};
}

void wp_copy_header(struct wp_copy *copy) {
    const struct wp_profile *from = copy->from;
    struct wp_profile *to = copy->to;
    to->default_column = wp_copy_string(copy, from->default_column);
    to->period_type.type = wp_copy_string(copy, from->period_type.type);
    to->period_type.unit = wp_copy_string(copy, from->period_type.unit);
    to->period = from->period;
    to->time_nanos = from->time_nanos;
    to->duration_nanos = from->duration_nanos;
    to->drop_frames = wp_copy_string(copy, from->drop_frames);
    to->keep_frames = wp_copy_string(copy, from->keep_frames);
    to->doc_url = wp_copy_string(copy, from->doc_url);
    wp_levels_copy(to, from, WP_ALL_TIME);
    for (size_t i = 0; i < from->comments.count; i++)
        wp_profile_add_comment(to, "%s", wp_profile_string(from, from->comments.items[i]));
}

uint32_t wp_copy_string(struct wp_copy *copy, uint32_t string) {
    if (string && !copy->strings[string])
        copy->strings[string] =
            wp_profile_add_string(copy->to, wp_profile_string(copy->from, string));
    return copy->strings[string];
}

uint32_t wp_copy_mapping(struct wp_copy *copy, uint32_t mapping) {
    if (mapping && !copy->mappings[mapping]) {
        struct wp_mapping fresh = copy->from->mappings.items[mapping];
        fresh.file = wp_copy_string(copy, fresh.file);
        fresh.build_id = wp_copy_string(copy, fresh.build_id);
        copy->mappings[mapping] = wp_profile_add_mapping(copy->to, &fresh);
    }
    return copy->mappings[mapping];
}

uint32_t wp_copy_function(struct wp_copy *copy, uint32_t function) {
    if (function && !copy->functions[function]) {
        struct wp_function fresh = copy->from->functions.items[function];
        fresh.name = wp_copy_string(copy, fresh.name);
        fresh.system_name = wp_copy_string(copy, fresh.system_name);
        fresh.file = wp_copy_string(copy, fresh.file);
        copy->functions[function] = wp_profile_add_function(copy->to, &fresh);
    }
    return copy->functions[function];
}

uint32_t wp_copy_location(struct wp_copy *copy, uint32_t location) {
    if (!location || copy->locations[location])
        return copy->locations[location];
    const struct wp_location *old = &copy->from->locations.items[location];
    const struct wp_line *lines = wp_location_lines(copy->from, location);
    size_t line_count = copy->addresses_only && old->mapping ? 0 : old->line_count;
    copy->lines.count = 0;
    for (size_t i = 0; i < line_count; i++) {
        struct wp_line line = lines[i];
        line.function = wp_copy_function(copy, line.function);
        copy->to->failed |= !wp_vec_push(&copy->lines, line);
    }
    uint32_t mapping = wp_copy_mapping(copy, old->mapping);
    uint64_t address = old->address;
    if (address)
        address += copy->to->mappings.items[mapping].start -
                   copy->from->mappings.items[old->mapping].start;
    return copy->locations[location] = wp_profile_add_location(
               copy->to, mapping, address, copy->lines.items, copy->lines.count);
}

void wp_copy_load(struct wp_copy *copy, size_t sample) {
    const struct wp_sample *old = &copy->from->samples.items[sample];
    copy->frames.count = copy->labels.count = 0;
    if (!wp_vec_reserve(&copy->frames, old->depth) ||
        !wp_vec_reserve(&copy->labels, old->label_count)) {
        copy->to->failed = true;
        return;
    }
    const uint32_t *frames = wp_sample_frames(copy->from, sample);
    for (size_t i = 0; i < old->depth; i++) {
        uint32_t location = copy->locations[frames[i]];
        if (!location)
            location = wp_copy_location(copy, frames[i]);
        if (location != WP_COPY_DROP)
            copy->frames.items[copy->frames.count++] = location;
    }
    const struct wp_label *labels = wp_sample_labels(copy->from, sample);
    for (size_t i = 0; i < old->label_count; i++)
        copy->labels.items[copy->labels.count++] = (struct wp_label){
            wp_copy_string(copy, labels[i].key), wp_copy_string(copy, labels[i].text),
            wp_copy_string(copy, labels[i].unit), labels[i].number};
}

int64_t *wp_copy_store(struct wp_copy *copy) {
    return wp_profile_add_sample(copy->to, copy->frames.items, copy->frames.count,
                                 copy->labels.items, copy->labels.count);
}

int64_t *wp_copy_sample(struct wp_copy *copy, size_t sample) {
    wp_copy_load(copy, sample);
    return wp_copy_store(copy);
}

int wp_column_add_like(struct wp_profile *to, const struct wp_profile *from, size_t column) {
    int added = wp_profile_add_column(to, wp_profile_string(from, from->columns[column].type),
                                      wp_profile_string(from, from->columns[column].unit));
    if (added >= 0)
        to->columns_with_errors |= (uint32_t)wp_column_has_errors(from, column) << added;
    return added;
}

void wp_copy_value(struct wp_copy *copy, size_t sample, size_t column, int64_t *sum) {
    int64_t value = wp_sample_values(copy->from, sample)[column];
    if (!value)
        return;
    if (__builtin_add_overflow(*sum, value, sum))
        *sum = value < 0 ? INT64_MIN : INT64_MAX;
    wp_profile_add_variance(copy->to, sum, wp_sample_variance(copy->from, sample, column));
    wp_copy_moments(copy, sample, column, sum, 1);
}

void wp_copy_moments(struct wp_copy *copy, size_t sample, size_t column, const int64_t *sum,
                     double factor) {
    WP_EACH_MOMENT (moment, copy->from, sample)
        if (moment->column == column)
            wp_moment_add(copy->to, sum, (struct wp_time_range){moment->from, moment->until},
                          factor == 1 ? moment->value
                                      : (int64_t)WP_MIN((double)moment->value * factor, 0x1p62));
}

void wp_copy_values(struct wp_copy *copy, size_t sample, int64_t *sums) {
    for (size_t column = 0; sums && column < copy->from->column_count; column++)
        wp_copy_value(copy, sample, column, &sums[column]);
}
