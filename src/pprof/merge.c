#include "pprof/merge.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "pprof/comments.h"
#include "pprof/timeline.h"
#include "pprof/vocabulary.h"

enum { PAGE = 4096, ROOM_FOR_FIGURES = 100 };
/* A sum may be cut to a range yet, so its time axis is finer than a file's. */
enum { SLACK = 8 };

/* Where one of an input's columns goes. */
struct route {
    size_t column;
    int64_t factor;
};

static const struct unit {
    const char *name, *base;
    int64_t size;
} units[] = {
    {"nanoseconds", "nanoseconds", 1},
    {"microseconds", "nanoseconds", 1000},
    {"milliseconds", "nanoseconds", 1000000},
    {"seconds", "nanoseconds", 1000000000},
    {"bytes", "bytes", 1},
    {"kilobytes", "bytes", 1 << 10},
    {"megabytes", "bytes", 1 << 20},
    {WP_UNIT_MILLIONTHS, WP_UNIT_MILLIONTHS, 1},
    {"count", WP_UNIT_MILLIONTHS, WP_MILLIONTHS},
};

static const struct unit *find_unit(const char *name) {
    for (size_t i = 0; i < WP_COUNT(units); i++)
        if (!strcmp(units[i].name, name))
            return &units[i];
    return NULL;
}

const char *wp_common_unit(const char *a, const char *b, int64_t *a_factor, int64_t *b_factor) {
    *a_factor = *b_factor = 1;
    if (!strcmp(a, b))
        return a;
    const struct unit *first = find_unit(a), *second = find_unit(b);
    if (!first || !second || strcmp(first->base, second->base) != 0)
        return NULL;
    *a_factor = first->size;
    *b_factor = second->size;
    return first->base;
}

static int too_large(struct wp_error *error) {
    return wp_fail(error, EOVERFLOW, "the values add up to more than 63 bits");
}

/* Gives every sample one more value, a zero. */
static void widen_samples(struct wp_profile *sum) {
    size_t width = sum->column_count;
    if (!wp_vec_extend_to(&sum->values, sum->samples.count * width) ||
        (sum->variances.count && !wp_vec_extend_to(&sum->variances, sum->values.count))) {
        sum->failed = true;
        return;
    }
    for (size_t i = sum->samples.count; i--;) {
        int64_t *values = wp_sample_values(sum, i);
        memmove(values, sum->values.items + i * (width - 1), (width - 1) * sizeof *values);
        values[width - 1] = 0;
        if (!sum->variances.count)
            continue;
        double *variances = sum->variances.items + i * width;
        memmove(variances, variances - i, (width - 1) * sizeof *variances);
        variances[width - 1] = 0;
    }
}

static int convert_units(struct wp_merge *merge, const char *unit, struct route *route,
                         struct wp_error *error) {
    struct wp_profile *sum = merge->sum;
    struct wp_value_type *column = &sum->columns[route->column];
    const char *present = wp_profile_string(sum, column->unit);
    if (!strcmp(present, unit))
        return 0;
    int64_t factor;
    const char *common = wp_common_unit(present, unit, &factor, &route->factor);
    if (!common)
        return wp_fail(error, EINVAL, "its %s is in %s, and cannot be added to %s",
                       wp_profile_string(sum, column->type), unit, present);
    uint64_t *total = &merge->totals.magnitudes[route->column];
    if (*total > (uint64_t)(INT64_MAX / factor))
        return too_large(error);
    *total *= (uint64_t)factor;
    for (size_t i = 0; factor > 1 && i < sum->samples.count; i++)
        wp_sample_values(sum, i)[route->column] *= factor;
    for (size_t i = route->column; factor > 1 && i < sum->variances.count; i += sum->column_count)
        sum->variances.items[i] *= (double)factor * (double)factor;
    for (size_t i = 0; i < sum->moments.count; i++) {
        struct wp_moment *moment = &sum->moments.items[i];
        if (moment->column == route->column)
            moment->value = WP_MIN(moment->value, INT64_MAX / factor) * factor;
    }
    column->unit = wp_profile_add_string(sum, common);
    return 0;
}

static int route_columns(struct wp_merge *merge, const struct wp_profile *from,
                         struct route *routes, struct wp_error *error) {
    struct wp_profile *sum = merge->sum;
    for (size_t i = 0; i < from->column_count && !sum->failed; i++) {
        const char *type = wp_profile_string(from, from->columns[i].type);
        const char *unit = wp_profile_string(from, from->columns[i].unit);
        if (wp_profile_find_column(from, type) != (int)i)
            return wp_fail(error, EINVAL, "it has two sample types named '%s'", type);
        int column = wp_profile_find_column(sum, type);
        if (column < 0) {
            if ((column = wp_column_add_like(sum, from, i)) < 0)
                return wp_fail(error, EFBIG, "over the limit of %d sample types", WP_MAX_COLUMNS);
            widen_samples(sum);
        }
        if (!wp_column_has_errors(from, i))
            sum->columns_with_errors &= ~(1u << column);
        routes[i] = (struct route){(size_t)column, 1};
        int result = sum->failed ? 0 : convert_units(merge, unit, &routes[i], error);
        if (result)
            return result;
    }
    return 0;
}

/* The length of "key=" when the comment is one of vocabulary.h's counts, else 0. */
static size_t count_prefix(const char *comment, uint64_t *count) {
    int64_t number = 0;
    size_t key = wp_comment_parse(comment, &number);
    *count = (uint64_t)number;
    return key && (strstr(comment, "_samples=") || !strncmp(comment, "lost_", strlen("lost_")) ||
                   !strncmp(comment, "folded_", strlen("folded_")) ||
                   !strncmp(comment, WP_COMMENT_USED, strlen(WP_COMMENT_USED)))
               ? key + 1
               : 0;
}

/* These say which one recording a profile is, and a sum is none. */
static bool is_identity(const char *comment) {
    return wp_comment_has_key(comment, WP_COMMENT_RUN) ||
           wp_comment_has_key(comment, WP_COMMENT_SELECTION) ||
           wp_comment_has_key(comment, WP_COMMENT_END);
}

static void merge_comment(struct wp_profile *sum, const char *comment, int sign) {
    uint64_t count, before = 0;
    size_t prefix = count_prefix(comment, &count);
    uint32_t *comments = sum->comments.items;
    /* A count moves to the end each time, so that is where to look. */
    for (size_t i = sum->comments.count; prefix && i--;) {
        const char *known = wp_profile_string(sum, comments[i]);
        if (!strncmp(known, comment, prefix) && count_prefix(known, &before)) {
            memmove(comments + i, comments + i + 1, (--sum->comments.count - i) * sizeof *comments);
            break;
        }
    }
    if (sum->comments.count >= WP_MAX_COMMENTS - (prefix ? 0 : ROOM_FOR_FIGURES))
        return;
    if (prefix)
        wp_profile_add_comment(sum, "%.*s%" PRIu64, (int)prefix, comment,
                               sign > 0 ? before + count : before - WP_MIN(count, before));
    else if (sign > 0 && !is_identity(comment))
        wp_profile_add_comment(sum, "%s", comment);
}

static int by_time(const void *left, const void *right) {
    const struct wp_level *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* Dumps of one run repeat its levels. Those of runs that went on together cannot be added up. */
static void merge_levels(struct wp_merge *merge, const struct wp_profile *from) {
    struct wp_profile *sum = merge->sum;
    size_t known = sum->levels.count, count = from->levels.count;
    uint64_t run = wp_comments_id(from, WP_COMMENT_RUN);
    if (!count)
        return;
    bool is_later = !known || from->levels.items[0].time >= sum->levels.items[known - 1].time;
    merge->mixes_levels |= !is_later && run != merge->run_of_levels &&
                           from->levels.items[count - 1].time > sum->levels.items[0].time;
    merge->run_of_levels = run;
    if (merge->mixes_levels || !wp_vec_reserve(&sum->levels, count)) {
        sum->levels.count = 0;
        return;
    }
    memcpy(sum->levels.items + known, from->levels.items, count * sizeof *sum->levels.items);
    if (!is_later)
        qsort(sum->levels.items, known + count, sizeof *sum->levels.items, by_time);
    sum->levels.count = 0;
    for (size_t i = 0; i < known + count; i++)
        wp_level_add(sum, sum->levels.items[i]);
}

static void merge_header(struct wp_copy *copy, int sign) {
    const struct wp_profile *from = copy->from;
    struct wp_profile *sum = copy->to;
    if (!sum->default_column)
        sum->default_column = wp_copy_string(copy, from->default_column);
    if (sum->period_type.type == wp_copy_string(copy, from->period_type.type) &&
        sum->period_type.unit == wp_copy_string(copy, from->period_type.unit))
        sum->period = WP_MAX(sum->period, from->period);
    if (from->time_nanos && (!sum->time_nanos || from->time_nanos < sum->time_nanos))
        sum->time_nanos = from->time_nanos;
    if (__builtin_add_overflow(sum->duration_nanos, from->duration_nanos, &sum->duration_nanos))
        sum->duration_nanos = INT64_MAX;
    for (size_t i = 0; i < from->comments.count; i++)
        merge_comment(sum, wp_profile_string(from, from->comments.items[i]), sign);
}

struct binary {
    uint64_t name, offset, pages;
};

static struct binary binary_of(const struct wp_mapping *mapping) {
    return (struct binary){mapping->build_id ? mapping->build_id : mapping->file, mapping->offset,
                           (mapping->limit - mapping->start + PAGE - 1) / PAGE};
}

static uint32_t merge_mapping(struct wp_merge *merge, struct wp_copy *copy, uint32_t id) {
    struct wp_mapping mapping = copy->from->mappings.items[id];
    mapping.file = wp_copy_string(copy, mapping.file);
    mapping.build_id = wp_copy_string(copy, mapping.build_id);
    struct binary binary = binary_of(&mapping);
    if (!binary.name)
        return wp_profile_add_mapping(merge->sum, &mapping);
    uint64_t hash = wp_hash_bytes(0, &binary, sizeof binary);
    struct wp_index_search search = wp_index_search(&merge->binaries, hash);
    for (uint32_t position; (position = wp_index_next(&search));) {
        struct wp_mapping *known = &merge->sum->mappings.items[position];
        struct binary other = binary_of(known);
        if (memcmp(&binary, &other, sizeof binary) != 0)
            continue;
        known->has_functions &= mapping.has_functions;
        known->has_filenames &= mapping.has_filenames;
        known->has_line_numbers &= mapping.has_line_numbers;
        known->has_inline_frames &= mapping.has_inline_frames;
        return position;
    }
    uint32_t position = wp_profile_add_mapping(merge->sum, &mapping);
    merge->sum->failed |= !wp_index_add(&merge->binaries, hash, position);
    return position;
}

static int merge_samples(struct wp_merge *merge, struct wp_copy *copy, const struct route *routes,
                         struct wp_portion *portion, struct wp_error *error) {
    const struct wp_profile *from = copy->from;
    for (uint32_t id = 1; id < from->mappings.count; id++)
        copy->mappings[id] = merge_mapping(merge, copy, id);
    for (size_t i = 0; i < from->samples.count; i++) {
        int64_t taken[WP_MAX_COLUMNS];
        for (size_t j = 0; j < from->column_count; j++)
            taken[j] = wp_sample_values(from, i)[j];
        if (!portion)
            wp_copy_load(copy, i);
        else if (!portion->load(portion, copy, i, taken))
            continue;
        int64_t *values = wp_copy_store(copy), value;
        for (size_t j = 0; values && j < from->column_count; j++) {
            if (__builtin_mul_overflow(taken[j], routes[j].factor, &value) ||
                !wp_sizes_add(&merge->totals, values, routes[j].column, value))
                return too_large(error);
            if (value > 0)
                wp_copy_moments(copy, i, j, &values[routes[j].column], (double)routes[j].factor);
            /* What a portion takes away again, it takes with its error. */
            double variance = value ? wp_sample_variance(from, i, j) : 0;
            if (variance != 0)
                wp_profile_add_variance(copy->to, &values[routes[j].column],
                                        variance * (double)routes[j].factor * (double)value /
                                            (double)wp_sample_values(from, i)[j]);
        }
    }
    return 0;
}

int wp_merge_add_portion(struct wp_merge *merge, const struct wp_profile *profile,
                         struct wp_portion *portion, struct wp_error *error) {
    bool first = !merge->sum;
    if (first && !(merge->sum = wp_profile_new()))
        return wp_fail(error, ENOMEM, "out of memory");
    struct route routes[WP_MAX_COLUMNS] = {0};
    struct wp_copy copy = {0};
    int result = route_columns(merge, profile, routes, error);
    if (!result && wp_copy_begin_bare(&copy, profile, merge->sum)) {
        if (first) {
            wp_copy_header(&copy);
            merge->sum->levels.count = 0;
        } else {
            merge_header(&copy, portion ? portion->sign : 1);
        }
        result = merge_samples(merge, &copy, routes, portion, error);
        merge_levels(merge, profile);
        wp_timeline_thin(merge->sum, (size_t)SLACK * WP_MOST_MOMENTS, 2);
        wp_levels_thin(merge->sum, SLACK);
    }
    wp_copy_end(&copy);
    return merge->sum->failed ? wp_fail(error, ENOMEM, "out of memory") : result;
}

int wp_merge_add(struct wp_merge *merge, const struct wp_profile *profile, struct wp_error *error) {
    return wp_merge_add_portion(merge, profile, NULL, error);
}

struct wp_profile *wp_merge_finish(struct wp_merge *merge) {
    struct wp_profile *sum = merge->sum;
    wp_index_free(&merge->binaries);
    *merge = (struct wp_merge){0};
    return sum;
}

void wp_merge_free(struct wp_merge *merge) {
    wp_profile_free(wp_merge_finish(merge));
}
