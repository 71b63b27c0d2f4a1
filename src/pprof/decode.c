/* A file's tables come in any order, so each gets a pass of its own, after those it refers to. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "pprof/codec.h"
#include "pprof/gzip.h"
#include "pprof/id_map.h"
#include "pprof/limits.h"
#include "pprof/profile.pb-c.h"
#include "pprof/timeline.h"
#include "pprof/wire.h"

struct decoder {
    const uint8_t *start, *end, *at; /* `at` is the field being read */
    bool gzipped;
    struct wp_profile *profile;
    struct wp_error *error;
    int result; /* the first failure, which ends every pass */

    struct wp_wire_arena arena;
    struct wp_buffer header; /* the fields that belong to no table */
    struct wp_id_map mappings, functions, locations;
    struct wp_sizes totals, timed;
    WP_VEC(uint32_t) strings, frames;
    WP_VEC(struct wp_line) lines;
    WP_VEC(struct wp_label) labels;
};

static WP_PRINTF(3) void reject(struct decoder *decoder, int code, const char *format, ...) {
    if (decoder->result)
        return;
    char cause[256];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    decoder->result =
        wp_fail(decoder->error, code, "byte %td of the %spprof data: %s",
                decoder->at - decoder->start, decoder->gzipped ? "decompressed " : "", cause);
}

/* Returns whether decoding can go on. */
static bool allocated(struct decoder *decoder, bool succeeded) {
    if (!decoder->result && (!succeeded || decoder->profile->failed))
        decoder->result = wp_fail(decoder->error, ENOMEM, "out of memory");
    return succeeded && !decoder->result;
}

static void *unpack(struct decoder *decoder, const ProtobufCMessageDescriptor *type,
                    const void *bytes, size_t size) {
    void *message = wp_wire_unpack(&decoder->arena, type, bytes, size);
    if (allocated(decoder, !decoder->arena.failed) && !message)
        reject(decoder, EINVAL, "malformed %s message", type->short_name);
    return decoder->result ? NULL : message;
}

static uint32_t string(struct decoder *decoder, int64_t index) {
    if ((uint64_t)index < decoder->strings.count)
        return decoder->strings.items[index];
    reject(decoder, EINVAL, "string %" PRId64 " is used but there are only %zu; is it truncated?",
           index, decoder->strings.count);
    return 0;
}

static void define(struct decoder *decoder, struct wp_id_map *map, const char *kind, uint64_t id,
                   uint32_t position) {
    if (!id)
        reject(decoder, EINVAL, "a %s has no id", kind);
    else if (wp_id_map_find(map, id))
        reject(decoder, EINVAL, "there are two of %s %" PRIu64, kind, id);
    else
        allocated(decoder, wp_id_map_add(map, id, position));
}

WP_INLINE uint32_t resolve(struct decoder *decoder, const struct wp_id_map *map, const char *kind,
                           uint64_t id) {
    uint32_t position = wp_id_map_find(map, id);
    if (!position)
        reject(decoder, EINVAL, "%s %" PRIu64 " is used but never defined; is it truncated?", kind,
               id);
    return position;
}

static int32_t line_number(int64_t number) {
    return number >= 0 && number <= INT32_MAX ? (int32_t)number : 0;
}

static void read_string(struct decoder *decoder, const struct wp_field *field) {
    if (!decoder->strings.count && field->size)
        reject(decoder, EINVAL, "the first string is not empty");
    uint32_t text = wp_profile_add_bytes(decoder->profile, (const char *)field->bytes, field->size);
    allocated(decoder, wp_vec_push(&decoder->strings, text));
}

/* The first pass also checks the framing, which the others then trust. */
static void read_outline(struct decoder *decoder) {
    bool has_time = false;
    for (decoder->at = decoder->start; decoder->at < decoder->end && !decoder->result;) {
        struct wp_field field;
        int result = wp_wire_read(decoder->at, decoder->end, &field);
        if (result) {
            reject(decoder, EINVAL, result == -ENODATA ? "it is truncated" : "malformed field");
            return;
        }
        const uint8_t *next = field.bytes + field.size;
        bool in_table = field.number >= WP_FIELD_SAMPLE && field.number <= WP_FIELD_STRING;
        if (field.size > WP_MAX_RECORD_BYTES || decoder->header.size > WP_MAX_RECORD_BYTES)
            reject(decoder, EFBIG, "a field is over the limit of %d MiB",
                   WP_MAX_RECORD_BYTES >> 20);
        else if (in_table && !field.delimited)
            reject(decoder, EINVAL, "field %" PRIu64 " has the wrong type", field.number);
        else if (field.number == WP_FIELD_TIME && has_time)
            reject(decoder, EINVAL, "several profiles were joined; give them as separate files");
        else if (field.number == WP_FIELD_STRING)
            read_string(decoder, &field);
        else if (!in_table && (field.number <= WP_FIELD_LAST || field.number == WP_FIELD_ERRORS ||
                               field.number == WP_FIELD_LEVELS))
            wp_buffer_append(&decoder->header, decoder->at, (size_t)(next - decoder->at));
        has_time |= field.number == WP_FIELD_TIME;
        decoder->at = next;
    }
}

static struct wp_value_type value_type(struct decoder *decoder, const Pprof__ValueType *from) {
    return (struct wp_value_type){string(decoder, from->type), string(decoder, from->unit)};
}

/* 0 for a time that cannot be. */
static int64_t time_after(const struct wp_profile *profile, uint64_t grains) {
    const int64_t latest = INT64_MAX / 2, start = profile->time_nanos, after = (int64_t)grains;
    return start > 0 && start < latest && after > -start / WP_MOMENT_GRAIN &&
                   after < (latest - start) / WP_MOMENT_GRAIN
               ? start + after * WP_MOMENT_GRAIN
               : 0;
}

static void read_header(struct decoder *decoder) {
    if (!allocated(decoder, wp_buffer_reserve(&decoder->header, 0)))
        return;
    const Pprof__Profile *from =
        unpack(decoder, &pprof__profile__descriptor, decoder->header.data, decoder->header.size);
    if (!from)
        return;
    if (!from->n_sample_type)
        reject(decoder, EINVAL, "there is no sample type");
    if (from->n_sample_type > WP_MAX_COLUMNS)
        reject(decoder, EFBIG, "over the limit of %d sample types", WP_MAX_COLUMNS);
    if (from->n_comment > WP_MAX_COMMENTS)
        reject(decoder, EFBIG, "over the limit of %d comments", WP_MAX_COMMENTS);
    if (decoder->result)
        return;
    struct wp_profile *to = decoder->profile;
    for (; to->column_count < from->n_sample_type; to->column_count++)
        to->columns[to->column_count] = value_type(decoder, from->sample_type[to->column_count]);
    if (from->period_type)
        to->period_type = value_type(decoder, from->period_type);
    to->columns_with_errors =
        from->types_with_errors & (uint32_t)((UINT64_C(1) << to->column_count) - 1);
    to->period = from->period;
    to->time_nanos = from->time_nanos;
    to->duration_nanos = from->duration_nanos;
    to->default_column = string(decoder, from->default_sample_type);
    to->drop_frames = string(decoder, from->drop_frames);
    to->keep_frames = string(decoder, from->keep_frames);
    to->doc_url = string(decoder, from->doc_url);
    for (size_t i = 0; i + 2 <= from->n_level; i += 2)
        wp_level_add(to, (struct wp_level){time_after(to, from->level[i]),
                                           (int64_t)(from->level[i + 1] << 10)});
    for (size_t i = 0; i < from->n_comment; i++)
        allocated(decoder, wp_vec_push(&to->comments, string(decoder, from->comment[i])));
}

static void read_mapping(struct decoder *decoder, const void *message) {
    const Pprof__Mapping *from = message;
    struct wp_mapping to = {
        .start = from->memory_start,
        .limit = from->memory_limit,
        .offset = from->file_offset,
        .file = string(decoder, from->filename),
        .build_id = string(decoder, from->build_id),
        .has_functions = from->has_functions,
        .has_filenames = from->has_filenames,
        .has_line_numbers = from->has_line_numbers,
        .has_inline_frames = from->has_inline_frames,
    };
    define(decoder, &decoder->mappings, "mapping", from->id,
           wp_profile_add_mapping(decoder->profile, &to));
}

static void read_function(struct decoder *decoder, const void *message) {
    const Pprof__Function *from = message;
    struct wp_function to = {string(decoder, from->name), string(decoder, from->system_name),
                             string(decoder, from->filename), line_number(from->start_line)};
    define(decoder, &decoder->functions, "function", from->id,
           wp_profile_add_function(decoder->profile, &to));
}

static void read_location(struct decoder *decoder, const void *message) {
    const Pprof__Location *from = message;
    if (!allocated(decoder, wp_vec_reserve(&decoder->lines, from->n_line)))
        return;
    for (size_t i = 0; i < from->n_line; i++)
        decoder->lines.items[i] = (struct wp_line){
            resolve(decoder, &decoder->functions, "function", from->line[i]->function_id),
            line_number(from->line[i]->line), line_number(from->line[i]->column)};
    /* pprof reads an unknown mapping as none, and some writers count on that. */
    uint32_t mapping = wp_id_map_find(&decoder->mappings, from->mapping_id);
    define(decoder, &decoder->locations, "location", from->id,
           wp_profile_add_location(decoder->profile, mapping, from->address, decoder->lines.items,
                                   from->n_line));
}

/* Another tool may have changed the values and kept what it did not know. Then the errors are lost.
 */
static void read_variances(struct wp_profile *profile, const Pprof__Sample *from, int64_t *values) {
    size_t used = 0;
    for (size_t i = 0; i < from->n_value; i++) {
        if (!from->value[i])
            continue;
        if (used < from->n_variance && isfinite(from->variance[used]))
            wp_profile_add_variance(profile, &values[i], from->variance[used]);
        else
            profile->columns_with_errors = 0;
        used++;
    }
    if (used != from->n_variance)
        profile->columns_with_errors = 0;
}

static void read_moments(struct decoder *decoder, const Pprof__Sample *from, int64_t *values) {
    struct wp_profile *profile = decoder->profile;
    for (size_t i = 0; i + 4 <= from->n_moment; i += 4) {
        const uint64_t *numbers = from->moment + i;
        struct wp_time_range when = {time_after(profile, numbers[1]),
                                     time_after(profile, numbers[1] + WP_MAX(numbers[2], 1u))};
        int64_t unused[WP_MAX_COLUMNS] = {0};
        if (numbers[0] < profile->column_count && when.from && when.from < when.until &&
            wp_sizes_add(&decoder->timed, unused, numbers[0], (int64_t)numbers[3]))
            wp_moment_add(profile, &values[numbers[0]], when, (int64_t)numbers[3]);
    }
    wp_timeline_thin(profile, WP_MOST_MOMENTS, 2);
}

static void read_sample(struct decoder *decoder, const void *message) {
    const Pprof__Sample *from = message;
    struct wp_profile *profile = decoder->profile;
    if (from->n_value != profile->column_count)
        reject(decoder, EINVAL, "a sample has %zu values for %zu sample types", from->n_value,
               profile->column_count);
    if (!allocated(decoder, wp_vec_reserve(&decoder->frames, from->n_location_id) &&
                                wp_vec_reserve(&decoder->labels, from->n_label)))
        return;
    size_t depth = 0;
    for (size_t i = 0; i < from->n_location_id; i++) {
        uint32_t location = resolve(decoder, &decoder->locations, "location", from->location_id[i]);
        decoder->frames.items[i] = location;
        depth += WP_MAX(profile->locations.items[location].line_count, 1U);
    }
    if (depth > WP_MAX_DEPTH)
        reject(decoder, EFBIG, "a stack is over the limit of %d frames", WP_MAX_DEPTH);
    for (size_t i = 0; i < from->n_label; i++) {
        const Pprof__Label *label = from->label[i];
        decoder->labels.items[i] =
            (struct wp_label){string(decoder, label->key), string(decoder, label->str),
                              string(decoder, label->num_unit), label->num};
    }
    int64_t *values = wp_profile_add_sample(profile, decoder->frames.items, from->n_location_id,
                                            decoder->labels.items, from->n_label);
    if (!allocated(decoder, values))
        return;
    for (size_t i = 0; i < from->n_value; i++)
        if (!wp_sizes_add(&decoder->totals, values, i, from->value[i]))
            reject(decoder, EOVERFLOW, "the values add up to more than 63 bits");
    if (from->n_variance)
        read_variances(profile, from, values);
    if (!decoder->result)
        read_moments(decoder, from, values);
    allocated(decoder, true);
}

static void read_table(struct decoder *decoder, enum wp_field_number number,
                       const ProtobufCMessageDescriptor *type,
                       void (*read_one)(struct decoder *, const void *)) {
    for (decoder->at = decoder->start; decoder->at < decoder->end && !decoder->result;) {
        struct wp_field field;
        wp_wire_read(decoder->at, decoder->end, &field);
        const void *message =
            field.number == number ? unpack(decoder, type, field.bytes, field.size) : NULL;
        if (message)
            read_one(decoder, message);
        decoder->at = field.bytes + field.size;
    }
}

static int decode(const uint8_t *bytes, size_t size, bool gzipped, struct wp_profile **profile,
                  struct wp_error *error) {
    if (!size)
        return wp_fail(error, EINVAL, "the pprof data is empty");
    struct decoder decoder = {.start = bytes,
                              .end = bytes + size,
                              .gzipped = gzipped,
                              .profile = wp_profile_new(),
                              .error = error};
    if (!decoder.profile)
        return wp_fail(error, ENOMEM, "out of memory");
    read_outline(&decoder);
    read_header(&decoder);
    read_table(&decoder, WP_FIELD_MAPPING, &pprof__mapping__descriptor, read_mapping);
    read_table(&decoder, WP_FIELD_FUNCTION, &pprof__function__descriptor, read_function);
    read_table(&decoder, WP_FIELD_LOCATION, &pprof__location__descriptor, read_location);
    read_table(&decoder, WP_FIELD_SAMPLE, &pprof__sample__descriptor, read_sample);
    if (decoder.result)
        wp_profile_free(decoder.profile);
    else
        *profile = decoder.profile;
    wp_wire_arena_free(&decoder.arena);
    wp_buffer_free(&decoder.header);
    wp_id_map_free(&decoder.mappings);
    wp_id_map_free(&decoder.functions);
    wp_id_map_free(&decoder.locations);
    free(decoder.strings.items);
    free(decoder.frames.items);
    free(decoder.lines.items);
    free(decoder.labels.items);
    return decoder.result;
}

int wp_profile_decode(const void *bytes, size_t size, struct wp_profile **profile,
                      struct wp_error *error) {
    *profile = NULL;
    if (!wp_is_gzip(bytes, size))
        return decode(bytes, size, false, profile, error);
    struct wp_buffer plain = {0};
    int result = wp_gunzip(bytes, size, &plain, error);
    if (!result)
        result = decode((const uint8_t *)plain.data, plain.size, true, profile, error);
    wp_buffer_free(&plain);
    return result;
}
