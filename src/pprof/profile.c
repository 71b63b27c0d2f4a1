#include "pprof/profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum { STRING_BLOCK = 65536 };

static uint32_t out_of_memory(struct wp_profile *profile) {
    profile->failed = true;
    return 0;
}

/* Indexes the last of `count` items and returns its position. */
static uint32_t index_last(struct wp_profile *profile, struct wp_index *index, uint64_t hash,
                           size_t count) {
    if (count > UINT32_MAX || !wp_index_add(index, hash, (uint32_t)count - 1))
        return out_of_memory(profile);
    return (uint32_t)count - 1;
}

struct wp_profile *wp_profile_new(void) {
    struct wp_profile *profile = calloc(1, sizeof *profile);
    if (profile && wp_vec_push(&profile->strings, "") && wp_vec_extend_to(&profile->mappings, 1) &&
        wp_vec_extend_to(&profile->functions, 1) && wp_vec_extend_to(&profile->locations, 1) &&
        wp_vec_extend_to(&profile->labels, 1) && wp_vec_reserve(&profile->lines, 1) &&
        wp_vec_reserve(&profile->frames, 1) && wp_vec_reserve(&profile->values, 1))
        return profile;
    wp_profile_free(profile);
    return NULL;
}

void wp_profile_free(struct wp_profile *profile) {
    if (!profile)
        return;
    for (size_t i = 0; i < profile->string_blocks.count; i++)
        free(profile->string_blocks.items[i]);
    void *tables[] = {
        profile->comments.items,  profile->mappings.items,       profile->functions.items,
        profile->locations.items, profile->lines.items,          profile->samples.items,
        profile->frames.items,    profile->labels.items,         profile->values.items,
        profile->strings.items,   profile->string_blocks.items,  profile->variances.items,
        profile->moments.items,   profile->latest_moments.items, profile->levels.items};
    for (size_t i = 0; i < WP_COUNT(tables); i++)
        free(tables[i]);
    struct wp_index *indexes[] = {&profile->string_index,   &profile->mapping_index,
                                  &profile->function_index, &profile->location_index,
                                  &profile->sample_index,   &profile->label_index};
    for (size_t i = 0; i < WP_COUNT(indexes); i++)
        wp_index_free(indexes[i]);
    free(profile);
}

size_t wp_profile_size(const struct wp_profile *profile) {
    enum { INDEXED = 3 * sizeof(struct wp_index_slot) };
#define SIZE(table, extra) (profile->table.count * (sizeof *profile->table.items + (extra)))
    return SIZE(mappings, INDEXED) + SIZE(functions, INDEXED) + SIZE(locations, INDEXED) +
           SIZE(samples, INDEXED) + SIZE(strings, INDEXED) + SIZE(lines, 0) + SIZE(frames, 0) +
           SIZE(labels, 0) + SIZE(values, 0) + SIZE(variances, 0) +
           SIZE(string_blocks, STRING_BLOCK);
#undef SIZE
}

static uint32_t find_string(const struct wp_profile *profile, const char *text, size_t length,
                            uint64_t hash) {
    struct wp_index_search search = wp_index_search(&profile->string_index, hash);
    for (uint32_t id; (id = wp_index_next(&search));) {
        const char *known = profile->strings.items[id];
        if (!strncmp(known, text, length) && !known[length])
            return id;
    }
    return 0;
}

static char *copy_string(struct wp_profile *profile, const char *text, size_t length) {
    if (profile->string_room <= length) {
        size_t size = WP_MAX(length + 1, (size_t)STRING_BLOCK);
        char *block = malloc(size);
        if (!block || !wp_vec_push(&profile->string_blocks, block)) {
            free(block);
            return NULL;
        }
        profile->string_end = block;
        profile->string_room = size;
    }
    char *copy = memcpy(profile->string_end, text, length);
    copy[length] = '\0';
    profile->string_end += length + 1;
    profile->string_room -= length + 1;
    return copy;
}

uint32_t wp_profile_add_bytes(struct wp_profile *profile, const char *text, size_t length) {
    if (!length || !(length = strnlen(text, length)))
        return 0;
    uint64_t hash = wp_hash_bytes(0, text, length);
    uint32_t id = find_string(profile, text, length, hash);
    if (id)
        return id;
    const char *copy = copy_string(profile, text, length);
    if (!copy || !wp_vec_push(&profile->strings, copy))
        return out_of_memory(profile);
    return index_last(profile, &profile->string_index, hash, profile->strings.count);
}

uint32_t wp_profile_add_string(struct wp_profile *profile, const char *text) {
    return wp_profile_add_bytes(profile, text, strlen(text));
}

uint32_t wp_profile_find_string(const struct wp_profile *profile, const char *text) {
    size_t length = strlen(text);
    return find_string(profile, text, length, wp_hash_bytes(0, text, length));
}

int wp_profile_add_column(struct wp_profile *profile, const char *type, const char *unit) {
    if (profile->column_count == WP_MAX_COLUMNS)
        return -1;
    struct wp_value_type *column = &profile->columns[profile->column_count];
    column->type = wp_profile_add_string(profile, type);
    column->unit = wp_profile_add_string(profile, unit);
    return (int)profile->column_count++;
}

int wp_profile_find_column(const struct wp_profile *profile, const char *type) {
    for (size_t i = 0; i < profile->column_count; i++)
        if (!strcmp(wp_profile_string(profile, profile->columns[i].type), type))
            return (int)i;
    return -1;
}

void wp_profile_add_comment(struct wp_profile *profile, const char *format, ...) {
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0) {
        out_of_memory(profile);
        return;
    }
    size_t strings_before = profile->strings.count;
    uint32_t comment = wp_profile_add_string(profile, text);
    free(text);
    for (size_t i = 0; comment < strings_before && i < profile->comments.count; i++)
        if (profile->comments.items[i] == comment)
            return;
    if (!wp_vec_push(&profile->comments, comment))
        out_of_memory(profile);
}

uint32_t wp_profile_add_mapping(struct wp_profile *profile, const struct wp_mapping *mapping) {
    size_t identity = offsetof(struct wp_mapping, has_functions);
    uint64_t hash = wp_hash_bytes(0, mapping, identity);
    struct wp_index_search search = wp_index_search(&profile->mapping_index, hash);
    for (uint32_t id; (id = wp_index_next(&search));)
        if (!memcmp(&profile->mappings.items[id], mapping, identity))
            return id;
    if (!wp_vec_push(&profile->mappings, *mapping))
        return out_of_memory(profile);
    return index_last(profile, &profile->mapping_index, hash, profile->mappings.count);
}

uint32_t wp_profile_add_function(struct wp_profile *profile, const struct wp_function *function) {
    uint64_t hash = wp_hash_bytes(0, function, sizeof *function);
    struct wp_index_search search = wp_index_search(&profile->function_index, hash);
    for (uint32_t id; (id = wp_index_next(&search));)
        if (!memcmp(&profile->functions.items[id], function, sizeof *function))
            return id;
    if (!wp_vec_push(&profile->functions, *function))
        return out_of_memory(profile);
    return index_last(profile, &profile->function_index, hash, profile->functions.count);
}

void wp_profile_set_lines(struct wp_profile *profile, uint32_t location,
                          const struct wp_line *lines, size_t line_count) {
    if (profile->lines.count + line_count > UINT32_MAX ||
        !wp_vec_reserve(&profile->lines, line_count)) {
        out_of_memory(profile);
        return;
    }
    profile->locations.items[location].first_line = (uint32_t)profile->lines.count;
    profile->locations.items[location].line_count = (uint32_t)line_count;
    for (size_t i = 0; i < line_count; i++)
        profile->lines.items[profile->lines.count++] = lines[i];
}

uint32_t wp_profile_add_location(struct wp_profile *profile, uint32_t mapping, uint64_t address,
                                 const struct wp_line *lines, size_t line_count) {
    size_t size = line_count * sizeof *lines;
    uint64_t hash = wp_hash_word(wp_hash_word(WP_HASH_MULTIPLIER * mapping, address), 0);
    if (line_count)
        hash = wp_hash_bytes(hash, lines, size);
    struct wp_index_search search = wp_index_search(&profile->location_index, hash);
    for (uint32_t id; (id = wp_index_next(&search));) {
        const struct wp_location *known = &profile->locations.items[id];
        if (known->address == address && known->mapping == mapping &&
            (!line_count || (known->line_count == line_count &&
                             !memcmp(wp_location_lines(profile, id), lines, size))))
            return id;
    }
    if (!wp_vec_push(&profile->locations, (struct wp_location){address, mapping, 0, 0}))
        return out_of_memory(profile);
    wp_profile_set_lines(profile, (uint32_t)profile->locations.count - 1, lines, line_count);
    return index_last(profile, &profile->location_index, hash, profile->locations.count);
}

uint32_t wp_profile_add_named_location(struct wp_profile *profile, const char *name,
                                       size_t length) {
    struct wp_function function = {.name = wp_profile_add_bytes(profile, name, length)};
    struct wp_line line = {.function = wp_profile_add_function(profile, &function)};
    return wp_profile_add_location(profile, 0, 0, &line, 1);
}

static bool same_labels(const struct wp_label *a, const struct wp_label *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i].key != b[i].key || a[i].text != b[i].text || a[i].unit != b[i].unit ||
            a[i].number != b[i].number)
            return false;
    return true;
}

/* Returns where the set starts in the label table; 0 for the empty set. */
static uint32_t add_labels(struct wp_profile *profile, const struct wp_label *labels,
                           size_t count) {
    if (!count)
        return 0;
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++) {
        hash = wp_hash_word(hash, (uint64_t)labels[i].key << 32 | labels[i].text);
        hash = wp_hash_word(hash, (uint64_t)labels[i].number);
    }
    struct wp_index_search search = wp_index_search(&profile->label_index, hash);
    for (uint32_t first; (first = wp_index_next(&search));)
        if (first + count <= profile->labels.count &&
            same_labels(&profile->labels.items[first], labels, count))
            return first;
    size_t first = profile->labels.count;
    if (first + count > UINT32_MAX || !wp_vec_reserve(&profile->labels, count))
        return out_of_memory(profile);
    memcpy(&profile->labels.items[first], labels, count * sizeof *labels);
    profile->labels.count += count;
    return index_last(profile, &profile->label_index, hash, first + 1);
}

int64_t *wp_profile_add_sample(struct wp_profile *profile, const uint32_t *frames, size_t depth,
                               const struct wp_label *labels, size_t label_count) {
    struct wp_sample sample = {(uint32_t)profile->frames.count, (uint32_t)depth,
                               add_labels(profile, labels, label_count), (uint32_t)label_count};
    if (profile->failed)
        return NULL;
    size_t size = depth * sizeof *frames;
    uint64_t hash = wp_hash_bytes((uint64_t)sample.first_label << 32, frames, size);
    struct wp_index_search search = wp_index_search(&profile->sample_index, hash);
    for (uint32_t id; (id = wp_index_next(&search));) {
        const struct wp_sample *known = &profile->samples.items[id - 1];
        if (known->depth == depth && known->first_label == sample.first_label &&
            known->label_count == label_count &&
            (!depth || !memcmp(wp_sample_frames(profile, id - 1), frames, size)))
            return wp_sample_values(profile, id - 1);
    }
    size_t count = profile->samples.count + 1;
    if (profile->frames.count + depth > UINT32_MAX || !wp_vec_reserve(&profile->frames, depth) ||
        !wp_vec_extend_to(&profile->values, count * profile->column_count) ||
        !wp_vec_push(&profile->samples, sample) ||
        !index_last(profile, &profile->sample_index, hash, count + 1)) {
        out_of_memory(profile);
        return NULL;
    }
    if (depth)
        memcpy(&profile->frames.items[profile->frames.count], frames, size);
    profile->frames.count += depth;
    return wp_sample_values(profile, count - 1);
}

void wp_profile_add_variance(struct wp_profile *profile, const int64_t *value, double variance) {
    size_t position = (size_t)(value - profile->values.items);
    if (variance == 0)
        return;
    if (wp_vec_extend_to(&profile->variances, position + 1))
        profile->variances.items[position] += variance;
    else
        out_of_memory(profile);
}

const struct wp_label *wp_sample_label(const struct wp_profile *profile, size_t sample,
                                       uint32_t key) {
    const struct wp_label *labels = wp_sample_labels(profile, sample);
    for (size_t i = 0; i < profile->samples.items[sample].label_count; i++)
        if (labels[i].key == key)
            return &labels[i];
    return NULL;
}
