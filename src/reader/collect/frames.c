#include "reader/collect/frames.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/sample_types.h"

/* A location with no lines is one frame with no name. */
static size_t frames_in(const struct wp_profile *profile, uint32_t location) {
    return WP_MAX(profile->locations.items[location].line_count, 1u);
}

static struct wick_frame frame_at(const struct wp_profile *profile, uint32_t location,
                                  size_t index) {
    const struct wp_location *place = &profile->locations.items[location];
    struct wp_line line = {0};
    if (index < place->line_count)
        line = wp_location_lines(profile, location)[index];
    const struct wp_function *function = &profile->functions.items[line.function];
    return (struct wick_frame){
        .address = place->address,
        .function = wp_profile_string(profile, function->name),
        .file = wp_profile_string(profile, function->file),
        .module = wp_profile_string(profile, profile->mappings.items[place->mapping].file),
        .line = line.line,
        .inlined = index + 1 < place->line_count,
    };
}

void wp_frames_edit(struct wp_copy *copy, uint32_t location, wick_frame_fn *callback, void *user) {
    const struct wp_profile *from = copy->from;
    const struct wp_location *old = &from->locations.items[location];
    bool changed = false;
    copy->lines.count = 0;
    for (size_t i = 0; i < frames_in(from, location); i++) {
        struct wick_frame frame = frame_at(from, location, i);
        const char *name = callback(&frame, user);
        changed |= !name || strcmp(name, frame.function) != 0;
        if (!name)
            continue;
        struct wp_function function = {.name = wp_profile_add_string(copy->to, name),
                                       .file = wp_profile_add_string(copy->to, frame.file)};
        struct wp_line line = {wp_profile_add_function(copy->to, &function), frame.line, 0};
        copy->to->failed |= !wp_vec_push(&copy->lines, line);
    }
    if (changed)
        copy->locations[location] =
            !copy->lines.count
                ? WP_COPY_DROP
                : wp_profile_add_location(copy->to, wp_copy_mapping(copy, old->mapping),
                                          old->address, copy->lines.items, copy->lines.count);
}

struct described {
    WP_VEC(struct wick_frame) frames;
    WP_VEC(struct wick_label) labels;
};

static bool describe(const struct wp_profile *profile, size_t sample, struct described *out) {
    bool ok = true;
    out->frames.count = out->labels.count = 0;
    for (size_t i = 0; i < profile->samples.items[sample].depth; i++) {
        uint32_t location = wp_sample_frames(profile, sample)[i];
        for (size_t j = 0; j < frames_in(profile, location); j++)
            ok = ok && wp_vec_push(&out->frames, frame_at(profile, location, j));
    }
    for (size_t i = 0; i < profile->samples.items[sample].label_count; i++) {
        const struct wp_label *label = &wp_sample_labels(profile, sample)[i];
        struct wick_label shown = {wp_profile_string(profile, label->key),
                                   label->text ? wp_profile_string(profile, label->text) : NULL,
                                   label->number};
        ok = ok && wp_vec_push(&out->labels, shown);
    }
    return ok;
}

int wp_frames_walk(const struct wp_profile *profile, wick_sample_fn *visit, void *user) {
    uint32_t types[WP_MAX_COLUMNS];
    for (size_t column = 0; column < profile->column_count; column++) {
        const char *name = wp_profile_string(profile, profile->columns[column].type);
        types[column] = wp_types_named(name, strlen(name));
    }
    struct described shown = {0};
    int result = 0;
    for (size_t i = 0; !result && i < profile->samples.count; i++) {
        result = describe(profile, i, &shown) ? 0 : -ENOMEM;
        for (size_t column = 0; !result && column < profile->column_count; column++) {
            struct wick_sample sample = {types[column],      wp_sample_values(profile, i)[column],
                                         shown.frames.items, shown.frames.count,
                                         shown.labels.items, shown.labels.count};
            if (sample.value)
                result = visit(&sample, user);
        }
    }
    free(shown.frames.items);
    free(shown.labels.items);
    return result;
}
