#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "pprof/codec.h"
#include "pprof/gzip.h"
#include "pprof/outline.h"
#include "pprof/profile.pb-c.h"
#include "pprof/timeline.h"
#include "pprof/wire.h"

/* No message takes more than this for itself, or for each label or line in it. */
enum { MESSAGE_BOUND = 128 };

struct encoder {
    const struct wp_profile *profile;
    struct wp_buffer *out, scratch;
    struct wp_profile axis; /* has only columns, strings, and a time axis that fits in a file */
    WP_VEC(uint64_t) numbers, times;
    WP_VEC(Pprof__Label) labels;
    WP_VEC(Pprof__Label *) label_list;
    WP_VEC(Pprof__Line) lines;
    WP_VEC(Pprof__Line *) line_list;
};

/* Bounding the size by the count of numbers and of inner messages saves a pass to measure it. */
static bool put(struct encoder *encoder, enum wp_field_number field,
                const ProtobufCMessage *message, size_t numbers, size_t messages) {
    size_t bound = numbers * WP_VARINT_MAX + (messages + 1) * MESSAGE_BOUND;
    uint8_t *room = (uint8_t *)wp_buffer_reserve(&encoder->scratch, bound);
    if (room)
        wp_wire_write(encoder->out, field, room, protobuf_c_message_pack(message, room));
    return room && !encoder->out->failed;
}

static bool widen(struct encoder *encoder, const uint32_t *numbers, size_t count) {
    if (!wp_vec_reserve(&encoder->numbers, count))
        return false;
    for (size_t i = 0; i < count; i++)
        encoder->numbers.items[i] = numbers[i];
    return true;
}

static Pprof__ValueType value_type(struct wp_value_type from) {
    Pprof__ValueType to = PPROF__VALUE_TYPE__INIT;
    to.type = from.type;
    to.unit = from.unit;
    return to;
}

static bool fit_axis(struct encoder *encoder) {
    const struct wp_profile *profile = encoder->profile;
    struct wp_profile *axis = &encoder->axis;
    if (profile->time_nanos <= 0 || !wp_vec_extend_to(&axis->moments, profile->moments.count))
        return profile->time_nanos <= 0;
    for (size_t i = 0; i < profile->moments.count; i++)
        axis->moments.items[i] = profile->moments.items[i];
    for (; axis->column_count < profile->column_count; axis->column_count++)
        axis->columns[axis->column_count] = profile->columns[axis->column_count];
    axis->strings = profile->strings;
    wp_moments_relink(axis);
    wp_timeline_thin(axis, WP_MOST_MOMENTS, 1);
    wp_levels_copy(axis, profile, WP_ALL_TIME);
    wp_levels_thin(axis, 1);
    return !axis->failed;
}

static uint64_t grains_until(const struct wp_profile *profile, int64_t time) {
    int64_t after = time - profile->time_nanos;
    return (uint64_t)(after / WP_MOMENT_GRAIN + after % WP_MOMENT_GRAIN / (WP_MOMENT_GRAIN / 2));
}

static bool list_levels(struct encoder *encoder) {
    encoder->times.count = 0;
    for (size_t i = 0; i < encoder->axis.levels.count; i++) {
        struct wp_level level = encoder->axis.levels.items[i];
        level.time = WP_MAX(level.time, encoder->profile->time_nanos);
        if (!wp_vec_push(&encoder->times, grains_until(encoder->profile, level.time)) ||
            !wp_vec_push(&encoder->times, (uint64_t)level.bytes >> 10))
            return false;
    }
    return true;
}

static bool list_moments(struct encoder *encoder, size_t sample) {
    encoder->times.count = 0;
    WP_EACH_MOMENT (moment, &encoder->axis, sample) {
        uint64_t from = grains_until(encoder->profile, moment->from);
        uint64_t numbers[] = {moment->column, from,
                              grains_until(encoder->profile, moment->until) - from,
                              (uint64_t)moment->value};
        for (size_t i = 0; i < WP_COUNT(numbers); i++)
            if (!wp_vec_push(&encoder->times, numbers[i]))
                return false;
    }
    return true;
}

static bool put_header(struct encoder *encoder) {
    const struct wp_profile *profile = encoder->profile;
    if (!widen(encoder, profile->comments.items, profile->comments.count) || !list_levels(encoder))
        return false;
    Pprof__ValueType types[WP_MAX_COLUMNS], *type_list[WP_MAX_COLUMNS];
    Pprof__ValueType period_type = value_type(profile->period_type);
    for (size_t i = 0; i < profile->column_count; i++) {
        types[i] = value_type(profile->columns[i]);
        type_list[i] = &types[i];
    }
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.n_sample_type = profile->column_count;
    header.sample_type = type_list;
    header.drop_frames = profile->drop_frames;
    header.keep_frames = profile->keep_frames;
    header.time_nanos = profile->time_nanos;
    header.duration_nanos = profile->duration_nanos;
    header.period_type = &period_type;
    header.period = profile->period;
    header.n_comment = profile->comments.count;
    header.comment = (int64_t *)encoder->numbers.items;
    header.default_sample_type = profile->default_column;
    header.doc_url = profile->doc_url;
    header.types_with_errors = profile->columns_with_errors;
    header.n_level = encoder->times.count;
    header.level = encoder->times.items;
    char *room = wp_buffer_reserve(encoder->out, pprof__profile__get_packed_size(&header));
    if (room)
        wp_buffer_commit(encoder->out, pprof__profile__pack(&header, (uint8_t *)room));
    return room;
}

static size_t list_variances(const struct wp_profile *profile, size_t sample, float *variances) {
    size_t count = 0;
    bool is_exact = true;
    for (size_t i = 0; profile->columns_with_errors && i < profile->column_count; i++) {
        if (!wp_sample_values(profile, sample)[i])
            continue;
        variances[count] =
            (float)fmin(fmax(wp_sample_variance(profile, sample, i), -FLT_MAX), FLT_MAX);
        is_exact &= variances[count++] == 0;
    }
    return is_exact ? 0 : count;
}

static bool put_sample(struct encoder *encoder, size_t index) {
    const struct wp_profile *profile = encoder->profile;
    const struct wp_sample *from = &profile->samples.items[index];
    if (!widen(encoder, wp_sample_frames(profile, index), from->depth) ||
        !list_moments(encoder, index) || !wp_vec_reserve(&encoder->labels, from->label_count) ||
        !wp_vec_reserve(&encoder->label_list, from->label_count))
        return false;
    const struct wp_label *labels = wp_sample_labels(profile, index);
    for (size_t i = 0; i < from->label_count; i++) {
        Pprof__Label *label = encoder->label_list.items[i] = &encoder->labels.items[i];
        pprof__label__init(label);
        label->key = labels[i].key;
        label->str = labels[i].text;
        label->num = labels[i].number;
        label->num_unit = labels[i].unit;
    }
    Pprof__Sample to = PPROF__SAMPLE__INIT;
    to.n_location_id = from->depth;
    to.location_id = encoder->numbers.items;
    to.n_value = profile->column_count;
    to.value = wp_sample_values(profile, index);
    to.n_label = from->label_count;
    to.label = encoder->label_list.items;
    float variances[WP_MAX_COLUMNS];
    to.n_variance = list_variances(profile, index, variances);
    to.variance = variances;
    to.n_moment = encoder->times.count;
    to.moment = encoder->times.items;
    return put(encoder, WP_FIELD_SAMPLE, &to.base,
               to.n_location_id + to.n_value + to.n_variance + to.n_moment, to.n_label);
}

static bool put_mapping(struct encoder *encoder, size_t id) {
    const struct wp_mapping *from = &encoder->profile->mappings.items[id];
    Pprof__Mapping to = PPROF__MAPPING__INIT;
    to.id = id;
    to.memory_start = from->start;
    to.memory_limit = from->limit;
    to.file_offset = from->offset;
    to.filename = from->file;
    to.build_id = from->build_id;
    to.has_functions = from->has_functions;
    to.has_filenames = from->has_filenames;
    to.has_line_numbers = from->has_line_numbers;
    to.has_inline_frames = from->has_inline_frames;
    return put(encoder, WP_FIELD_MAPPING, &to.base, 0, 0);
}

static bool put_location(struct encoder *encoder, size_t id) {
    const struct wp_location *from = &encoder->profile->locations.items[id];
    if (!wp_vec_reserve(&encoder->lines, from->line_count) ||
        !wp_vec_reserve(&encoder->line_list, from->line_count))
        return false;
    const struct wp_line *lines = wp_location_lines(encoder->profile, (uint32_t)id);
    for (size_t i = 0; i < from->line_count; i++) {
        Pprof__Line *line = encoder->line_list.items[i] = &encoder->lines.items[i];
        pprof__line__init(line);
        line->function_id = lines[i].function;
        line->line = lines[i].line;
        line->column = lines[i].column;
    }
    Pprof__Location to = PPROF__LOCATION__INIT;
    to.id = id;
    to.mapping_id = from->mapping;
    to.address = from->address;
    to.n_line = from->line_count;
    to.line = encoder->line_list.items;
    return put(encoder, WP_FIELD_LOCATION, &to.base, 0, to.n_line);
}

static bool put_function(struct encoder *encoder, size_t id) {
    const struct wp_function *from = &encoder->profile->functions.items[id];
    Pprof__Function to = PPROF__FUNCTION__INIT;
    to.id = id;
    to.name = from->name;
    to.system_name = from->system_name;
    to.filename = from->file;
    to.start_line = from->start_line;
    return put(encoder, WP_FIELD_FUNCTION, &to.base, 0, 0);
}

static bool put_string(struct encoder *encoder, size_t index) {
    wp_buffer_clear(&encoder->scratch);
    wp_put_utf8(&encoder->scratch, encoder->profile->strings.items[index]);
    wp_wire_write(encoder->out, WP_FIELD_STRING, encoder->scratch.data, encoder->scratch.size);
    return !encoder->scratch.failed && !encoder->out->failed;
}

static bool put_each(struct encoder *encoder, bool (*put_one)(struct encoder *, size_t),
                     size_t first, size_t count) {
    for (size_t i = first; i < count; i++)
        if (!put_one(encoder, i))
            return false;
    return true;
}

static int compress(const struct wp_profile *profile, const struct wp_buffer *plain,
                    struct wp_buffer *out) {
    struct wp_outline outline = wp_outline_of(profile);
    uint8_t extra[WP_OUTLINE_BYTES];
    wp_outline_pack(&outline, extra);
    return outline.start ? wp_gzip_with_extra(plain->data, plain->size, extra, sizeof extra, out)
                         : wp_gzip(plain->data, plain->size, out);
}

int wp_profile_encode(const struct wp_profile *profile, bool gzip, struct wp_buffer *out,
                      struct wp_error *error) {
    struct wp_buffer plain = {0};
    struct encoder encoder = {.profile = profile, .out = gzip ? &plain : out};
    bool done = !profile->failed && fit_axis(&encoder) && put_header(&encoder) &&
                put_each(&encoder, put_sample, 0, profile->samples.count) &&
                put_each(&encoder, put_mapping, 1, profile->mappings.count) &&
                put_each(&encoder, put_location, 1, profile->locations.count) &&
                put_each(&encoder, put_function, 1, profile->functions.count) &&
                put_each(&encoder, put_string, 0, profile->strings.count) &&
                !(gzip && compress(profile, &plain, out));
    wp_buffer_free(&plain);
    wp_buffer_free(&encoder.scratch);
    free(encoder.axis.moments.items);
    free(encoder.axis.latest_moments.items);
    free(encoder.axis.levels.items);
    free(encoder.numbers.items);
    free(encoder.times.items);
    free(encoder.labels.items);
    free(encoder.label_list.items);
    free(encoder.lines.items);
    free(encoder.line_list.items);
    return done ? 0 : wp_fail(error, ENOMEM, "out of memory while encoding the profile");
}
