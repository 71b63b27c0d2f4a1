/* A profile in memory: profile.proto's tables, and a builder that adds each thing once.
 * Ordinary code.
 *
 * Read the tables directly. Strings, mappings, functions and locations are named by their position,
 * and position 0 is the empty one, so the positions are also the ids in a file. When memory runs
 * out `failed` stays set and the adders return 0, so a builder checks once, at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/index.h"
#include "base/vec.h"

enum { WP_MAX_COLUMNS = 32 };

struct wp_value_type {
    uint32_t type, unit; /* strings */
};

/* An address's position in the file is address - start + offset. */
struct wp_mapping {
    uint64_t start, limit, offset;
    uint32_t file, build_id; /* strings; the build id is in hex */
    bool has_functions, has_filenames, has_line_numbers, has_inline_frames;
};

struct wp_function {
    uint32_t name, system_name, file; /* strings */
    int32_t start_line;
};

struct wp_line {
    uint32_t function;
    int32_t line, column;
};

/* Its first line is the innermost inlined function. It has none until it is symbolized. */
struct wp_location {
    uint64_t address;
    uint32_t mapping, first_line, line_count;
};

/* Text when `text` is not 0, else a number. */
struct wp_label {
    uint32_t key, text, unit; /* strings */
    int64_t number;
};

/* Its first frame is the leaf. Samples with equal labels share them, so `first_label` and
 * `label_count` together name a label set. */
struct wp_sample {
    uint32_t first_frame, depth, first_label, label_count;
};

/* This much of a sample's value in one column came evenly between two times. See timeline.h. */
struct wp_moment {
    uint32_t sample, column;
    int64_t from, until; /* since the epoch; `until` is the later */
    int64_t value;
    uint32_t earlier; /* the position plus 1 of the sample's previous moment, or 0 */
};

/* The resident size of all the processes, from this time until the next level's. */
struct wp_level {
    int64_t time, bytes;
};

struct wp_profile {
    struct wp_value_type columns[WP_MAX_COLUMNS]; /* the sample types */
    size_t column_count;
    uint32_t default_column; /* the string that names it, or 0 for the last */
    struct wp_value_type period_type;
    int64_t period, time_nanos, duration_nanos;
    uint32_t drop_frames, keep_frames, doc_url; /* strings */
    WP_VEC(uint32_t) comments;                  /* strings */

    WP_VEC(struct wp_mapping) mappings;
    WP_VEC(struct wp_function) functions;
    WP_VEC(struct wp_location) locations;
    WP_VEC(struct wp_line) lines;
    WP_VEC(struct wp_sample) samples;
    WP_VEC(uint32_t) frames; /* locations */
    WP_VEC(struct wp_label) labels;
    WP_VEC(int64_t) values; /* column_count for each sample */
    /* Each value's sampling error, squared, so that errors add up as values do. Those that are
     * missing at the end are 0. They mean something only in the columns that have a bit here. */
    WP_VEC(double) variances;
    uint32_t columns_with_errors;
    WP_VEC(struct wp_moment) moments;
    WP_VEC(uint32_t)
    latest_moments;                 /* by sample, as `earlier` is; those missing at the end are 0 */
    WP_VEC(struct wp_level) levels; /* the earliest first */
    WP_VEC(const char *) strings;
    bool failed;

    /* The builder's own. */
    WP_VEC(char *) string_blocks;
    size_t string_room;
    char *string_end;
    struct wp_index string_index, mapping_index, function_index, location_index, sample_index,
        label_index;
};

/* NULL when memory ran out. */
struct wp_profile *wp_profile_new(void);
void wp_profile_free(struct wp_profile *profile);

/* About how many bytes it holds. */
size_t wp_profile_size(const struct wp_profile *profile);

/* A string ends at its first NUL. Its text stays where it is until the profile is freed. */
uint32_t wp_profile_add_string(struct wp_profile *profile, const char *text);
uint32_t wp_profile_add_bytes(struct wp_profile *profile, const char *text, size_t length);
/* 0 when the profile has no such string. */
uint32_t wp_profile_find_string(const struct wp_profile *profile, const char *text);

/* Columns are added before any sample. Returns the column's position, or -1 when there are
 * WP_MAX_COLUMNS already. */
int wp_profile_add_column(struct wp_profile *profile, const char *type, const char *unit);
/* -1 when there is none of that name. */
int wp_profile_find_column(const struct wp_profile *profile, const char *type);

/* Adds a comment unless the profile has it already. */
void wp_profile_add_comment(struct wp_profile *profile, const char *format, ...) WP_PRINTF(2);

/* Mappings that differ only in their has_ flags are the same one. */
uint32_t wp_profile_add_mapping(struct wp_profile *profile, const struct wp_mapping *mapping);
uint32_t wp_profile_add_function(struct wp_profile *profile, const struct wp_function *function);
/* Locations are the same when mapping, address and the lines they were added with are. */
uint32_t wp_profile_add_location(struct wp_profile *profile, uint32_t mapping, uint64_t address,
                                 const struct wp_line *lines, size_t line_count);
/* A location that is only a name, such as "[truncated]" or a frame of a folded stack. */
uint32_t wp_profile_add_named_location(struct wp_profile *profile, const char *name, size_t length);
/* Replaces a location's lines. One that was added with none is still found with none. */
void wp_profile_set_lines(struct wp_profile *profile, uint32_t location,
                          const struct wp_line *lines, size_t line_count);

/* Finds or adds the sample with this stack and these labels, in this order, and returns its values
 * for the caller to add to; NULL when memory ran out. They move when the next sample is added.
 * Neither array may point into this profile. */
int64_t *wp_profile_add_sample(struct wp_profile *profile, const uint32_t *frames, size_t depth,
                               const struct wp_label *labels, size_t label_count);

WP_INLINE const char *wp_profile_string(const struct wp_profile *profile, uint32_t string) {
    return profile->strings.items[string];
}

WP_INLINE const uint32_t *wp_sample_frames(const struct wp_profile *profile, size_t sample) {
    return profile->frames.items + profile->samples.items[sample].first_frame;
}

WP_INLINE const struct wp_label *wp_sample_labels(const struct wp_profile *profile, size_t sample) {
    return profile->labels.items + profile->samples.items[sample].first_label;
}

WP_INLINE int64_t *wp_sample_values(const struct wp_profile *profile, size_t sample) {
    return profile->values.items + sample * profile->column_count;
}

/* The sample that one of the profile's values belongs to. */
WP_INLINE uint32_t wp_sample_of_value(const struct wp_profile *profile, const int64_t *value) {
    return (uint32_t)((size_t)(value - profile->values.items) / profile->column_count);
}

WP_INLINE bool wp_column_has_errors(const struct wp_profile *profile, size_t column) {
    return profile->columns_with_errors >> column & 1;
}

WP_INLINE double wp_sample_variance(const struct wp_profile *profile, size_t sample,
                                    size_t column) {
    size_t position = sample * profile->column_count + column;
    return position < profile->variances.count ? profile->variances.items[position] : 0;
}

/* `value` points into the profile's values. */
void wp_profile_add_variance(struct wp_profile *profile, const int64_t *value, double variance);

WP_INLINE const struct wp_line *wp_location_lines(const struct wp_profile *profile,
                                                  uint32_t location) {
    return profile->lines.items + profile->locations.items[location].first_line;
}

/* The sample's label with this key (a string), or NULL. */
const struct wp_label *wp_sample_label(const struct wp_profile *profile, size_t sample,
                                       uint32_t key);
