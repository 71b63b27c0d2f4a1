#include "reader/analysis/label_groups.h"

#include <stdlib.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/text/times.h"

const char *wp_label_text(const struct wp_profile *profile, size_t sample, uint32_t key) {
    const struct wp_label *label = key ? wp_sample_label(profile, sample, key) : NULL;
    return label ? wp_profile_string(profile, label->text) : "";
}

/* Adds a space first if anything was appended since `start`. */
static void put_value(struct wp_buffer *out, size_t start, const struct wp_profile *profile,
                      size_t sample, const char *key) {
    uint32_t string = wp_profile_find_string(profile, key);
    const struct wp_label *label = string ? wp_sample_label(profile, sample, string) : NULL;
    if (!label)
        return;
    if (out->size > start)
        wp_buffer_putc(out, ' ');
    if (label->text)
        wp_buffer_puts(out, wp_profile_string(profile, label->text));
    else
        wp_put_integer(out, label->number);
}

bool wp_has_label(const struct wp_profile *profile, const char *label) {
    uint32_t key = wp_profile_find_string(profile, label);
    for (size_t i = 1; key && i < profile->labels.count; i++)
        if (profile->labels.items[i].key == key)
            return true;
    return false;
}

const char *wp_key_meant(const struct wp_profile *profile, const char *word) {
    return !strcmp(word, WP_ROLE) && !wp_has_label(profile, word) ? WP_BY_ROLE : word;
}

bool wp_can_divide_by(const struct wp_profile *profile, const char *key) {
    key = wp_key_meant(profile, key);
    if (!strcmp(key, WP_BY_PROCESS) && wp_has_label(profile, WP_LABEL_PID))
        return true;
    if (!strcmp(key, WP_BY_ROLE))
        return wp_has_label(profile, WP_LABEL_PROGRAM);
    return wp_has_label(profile, strcmp(key, WP_BY_THREAD_NAME) ? key : WP_LABEL_THREAD);
}

static void put_role(struct wp_buffer *out, const struct wp_profile *profile, size_t sample) {
    size_t start = out->size;
    put_value(out, start, profile, sample, WP_LABEL_TITLE);
    if (out->size > start)
        return;
    put_value(out, start, profile, sample, WP_LABEL_PROGRAM);
    put_value(out, start, profile, sample, WP_LABEL_INPUT);
}

void wp_put_label(struct wp_buffer *out, const struct wp_profile *profile, size_t sample,
                  const char *key) {
    size_t start = out->size;
    if (!strcmp(key, WP_BY_ROLE)) {
        put_role(out, profile, sample);
        return;
    }
    if (!strcmp(key, WP_BY_PROCESS)) {
        put_role(out, profile, sample);
        put_value(out, start, profile, sample, WP_LABEL_PID);
        if (out->size > start)
            return;
    }
    put_value(out, start, profile, sample, strcmp(key, WP_BY_THREAD_NAME) ? key : WP_LABEL_THREAD);
    if (!strcmp(key, WP_BY_THREAD))
        put_value(out, start, profile, sample, WP_LABEL_TID);
}

/* To the millisecond, since parts of one name are added up. */
static void put_dump_start(struct wp_buffer *out, const struct wp_profile *profile, size_t sample) {
    uint32_t key = wp_profile_find_string(profile, WP_LABEL_DUMP_START);
    const struct wp_label *start = key ? wp_sample_label(profile, sample, key) : NULL;
    if (start && !start->text) /* a user's label of that name is text */
        wp_buffer_printf(out, ", after %s", wp_precise_instant_text(start->number).text);
}

static void put_part_name(struct wp_buffer *out, const struct wp_profile *profile, size_t sample,
                          const char *key, const char *ended, bool is_apart) {
    if (*key && !(is_apart && (!strcmp(key, WP_BY_PROCESS) || !strcmp(key, WP_BY_ROLE))))
        wp_put_label(out, profile, sample, key);
    if (is_apart) {
        wp_buffer_puts(out, out->size ? " in " : "");
        wp_put_label(out, profile, sample, WP_BY_PROCESS);
    }
    if (*ended) {
        wp_buffer_printf(out, "%sat %s", out->size ? ", " : "",
                         strcmp(ended, "unknown") ? ended : "its end");
        put_dump_start(out, profile, sample);
    }
}

static int compare_parts(const void *left, const void *right) {
    const struct wp_part *a = left, *b = right;
    int order = wp_larger_first((double)a->total, (double)b->total);
    return order ? order : strcmp(a->name, b->name);
}

static bool has_several_running(const struct wp_profile *profile, size_t column, uint32_t ended) {
    uint32_t key = wp_profile_find_string(profile, WP_LABEL_PID);
    const char *first = NULL;
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        if (!wp_sample_values(profile, sample)[column] || *wp_label_text(profile, sample, ended))
            continue;
        const char *pid = wp_label_text(profile, sample, key);
        if (first && pid != first)
            return true;
        first = pid;
    }
    return false;
}

/* The pages of a process that is exiting are already those of its peak. */
static bool is_at_peak(const struct wp_profile *profile, const struct wp_measure *measure,
                       size_t sample) {
    uint32_t key = wp_profile_find_string(profile, WP_LABEL_BEFORE_END);
    return measure->topic == WP_TOPIC_PEAK || (key && wp_sample_label(profile, sample, key));
}

/* Sets part_of[sample] to 1 + the position of its part, and counts the parts' samples. */
static void name_parts(struct wp_label_groups *parts, struct wp_stacks *stacks,
                       const struct wp_measure *measure, const char *key, uint32_t *part_of) {
    const struct wp_profile *profile = stacks->profile;
    uint32_t ended =
        measure && measure->is_gauge ? wp_profile_find_string(profile, WP_LABEL_ENDED) : 0;
    bool splits_peaks =
        measure && measure->has_peaks && has_several_running(profile, measure->column, ended);
    struct wp_buffer name = {0};
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        const int64_t *values = wp_sample_values(profile, sample);
        if (measure && !values[measure->column] &&
            (measure->count_column < 0 || !values[measure->count_column]))
            continue;
        wp_buffer_clear(&name);
        const char *how = wp_label_text(profile, sample, ended);
        put_part_name(&name, profile, sample, key, how,
                      *how || (splits_peaks && is_at_peak(profile, measure, sample)));
        uint32_t id = wp_profile_add_bytes(parts->texts, name.data, name.size);
        if (name.failed || parts->texts->failed || !wp_vec_extend_to(&parts->list, id + 1)) {
            stacks->failed = true;
            break;
        }
        parts->list.items[id].name = wp_profile_string(parts->texts, id);
        parts->list.items[id].sample_count++;
        wp_add(&parts->list.items[id].total, measure ? values[measure->column] : 1);
        parts->list.items[id].magnitude +=
            measure ? __builtin_fabs((double)values[measure->column]) : 1;
        part_of[sample] = id + 1;
    }
    wp_buffer_free(&name);
}

static void place_samples(struct wp_label_groups *parts, const uint32_t *part_of,
                          size_t sample_count) {
    struct wp_part *list = parts->list.items;
    size_t used = 0, kept = 0;
    for (size_t i = 0; i < parts->list.count; i++) {
        list[i].samples = parts->samples + used;
        used += list[i].sample_count;
        list[i].sample_count = 0;
    }
    for (size_t sample = 0; sample < sample_count; sample++) {
        if (part_of[sample]) {
            struct wp_part *part = &list[part_of[sample] - 1];
            parts->samples[(size_t)(part->samples - parts->samples) + part->sample_count++] =
                (uint32_t)sample;
        }
    }
    for (size_t i = 0; i < parts->list.count; i++)
        if (list[i].sample_count)
            list[kept++] = list[i];
    parts->list.count = kept;
    qsort(list, kept, sizeof *list, compare_parts);
}

void wp_label_groups_divide(struct wp_label_groups *parts, struct wp_stacks *stacks,
                            const struct wp_measure *measure, const char *key) {
    size_t count = stacks->profile->samples.count;
    *parts = (struct wp_label_groups){.samples = wp_stacks_calloc(stacks, count, sizeof(uint32_t)),
                                      .texts = wp_profile_new()};
    uint32_t *part_of = wp_stacks_calloc(stacks, count, sizeof *part_of);
    stacks->failed |= !parts->texts;
    if (!stacks->failed)
        name_parts(parts, stacks, measure, wp_key_meant(stacks->profile, key), part_of);
    if (stacks->failed)
        parts->list.count = 0;
    if (parts->list.count)
        place_samples(parts, part_of, count);
    free(part_of);
}

void wp_label_groups_free(struct wp_label_groups *parts) {
    free(parts->list.items);
    free(parts->samples);
    wp_profile_free(parts->texts);
    *parts = (struct wp_label_groups){0};
}
