#include "reader/net/go_profile.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "pprof/comments.h"
#include "pprof/heap_ages.h"
#include "pprof/vocabulary.h"
#include "reader/net/task.h"

#define SAMPLES_COLUMN "samples"

static struct wp_go_profile shapes[WP_GROUPS];
const struct wp_go_profile *const wp_go_profiles = shapes;

__attribute__((constructor)) static void list_shapes(void) {
    for (unsigned group = 0; group < WP_GROUPS; group++) {
        shapes[group] =
            (struct wp_go_profile){&wp_group_info[group], .types = wp_group_types(group)};
        struct wp_go_profile_column *column = shapes[group].columns;
        for (unsigned i = 0; i < WP_TYPE_COUNT; i++) {
            const struct wp_type_info *type = &wp_type_info[i];
            if (type->group == group && wp_group_info[group].go_counts_samples &&
                column == shapes[group].columns)
                *column++ = (struct wp_go_profile_column){SAMPLES_COLUMN, "count", i};
            if (type->group == group)
                *column++ =
                    (struct wp_go_profile_column){type->go_name ?: type->name, type->unit, i};
        }
    }
}

static int64_t period_at(const struct wp_go_profile *shape, int64_t rate) {
    return strcmp(shape->group->period.unit, "nanoseconds") ? rate : WP_SECOND / rate;
}

static int64_t chosen_period(const struct wp_go_profile *shape, const struct wp_options *options) {
    const char *name = shape->group->rate;
    if (!name)
        return 1;
    const struct wp_option *option = wp_option_find(name, strlen(name), WP_IN_LIBRARY);
    return period_at(shape, (int64_t) * (const uint64_t *)((const char *)options + option->offset));
}

struct wp_profile *wp_go_profile_new(const struct wp_go_profile *shape, uint32_t types,
                                     const struct wp_options *options) {
    struct wp_profile *profile = wp_profile_new();
    if (!profile)
        return NULL;
    for (const struct wp_go_profile_column *column = shape->columns; column->name; column++)
        if (types & 1u << column->from)
            wp_profile_add_column(profile, column->name, column->unit);
    profile->period_type.type =
        wp_profile_add_string(profile, shape->group->go_period ?: shape->group->period.type);
    profile->period_type.unit = wp_profile_add_string(profile, shape->group->period.unit);
    profile->period = chosen_period(shape, options);
    profile->time_nanos = (int64_t)wp_clock(CLOCK_REALTIME);
    if (!profile->failed)
        return profile;
    wp_profile_free(profile);
    return NULL;
}

static void take_header(const struct wp_go_profile *shape, const struct wp_profile *from,
                        struct wp_profile *to) {
    int64_t rate = shape->group->rate ? wp_comments_setting(from, shape->group->rate) : 0;
    if (rate > 0 && period_at(shape, rate))
        to->period = period_at(shape, rate);
    to->time_nanos = from->time_nanos;
    to->duration_nanos = from->duration_nanos;
    to->comments.count = 0;
    for (size_t i = 0; i < from->comments.count; i++)
        wp_profile_add_comment(to, "%s", wp_profile_string(from, from->comments.items[i]));
}

void wp_go_profile_give_addresses(struct wp_profile *profile) {
    for (uint32_t id = 1; id < profile->locations.count && !profile->failed; id++) {
        struct wp_location *location = &profile->locations.items[id];
        if (location->address || !location->line_count)
            continue;
        const struct wp_line *line = wp_location_lines(profile, id);
        const char *name =
            wp_profile_string(profile, profile->functions.items[line->function].name);
        uint64_t hash = wp_hash_bytes((uint64_t)line->line, name, strlen(name));
        location->address = UINT64_C(1) << 62 | hash >> 3; /* where no code can lie */
    }
}

static bool is_wanted(const struct wp_shaping *shaping, const struct wp_profile *profile,
                      const struct wp_label *label) {
    const char *key = wp_profile_string(profile, label->key);
    const char *text = wp_profile_string(profile, label->text);
    if (!label->text || !strcmp(key, WP_LABEL_SPAN))
        return shaping->moment_labels;
    if (!strcmp(key, WP_LABEL_TRACE)) /* before Pyroscope 2.1, each makes a series */
        return shaping->moment_labels && shaping->id_labels;
    /* Each age would be a series, and a block that grew older would show in a delta. */
    if (!strcmp(key, WP_LABEL_HEAP_AGE) && wp_is_age_text(text))
        return false;
    if (!strcmp(key, WP_LABEL_STATE) && !(shaping->shape->types & WP_OBSERVED_TYPES) &&
        (!strcmp(text, WP_RUNNING_TEXT) || !strcmp(text, WP_SLEEPING_TEXT)))
        return false;
    bool is_id = !strcmp(key, WP_LABEL_PID) || !strcmp(key, WP_LABEL_TID) ||
                 !strcmp(key, WP_LABEL_INPUT) || !strcmp(key, WP_LABEL_HOLDER_TID) ||
                 (!strcmp(key, WP_LABEL_LOCK) && !strncmp(text, "0x", 2));
    return !is_id || shaping->id_labels;
}

static void add_sample(const struct wp_shaping *shaping, struct wp_copy *copy, size_t sample,
                       const int *sources) {
    const int64_t *values = wp_sample_values(copy->from, sample);
    bool any = false;
    for (size_t i = 0; i < copy->to->column_count; i++)
        any |= sources[i] >= 0 && values[sources[i]];
    if (!any)
        return;

    wp_copy_load(copy, sample);
    size_t kept = 0;
    for (size_t i = 0; i < copy->labels.count; i++)
        if (is_wanted(shaping, copy->to, &copy->labels.items[i]))
            copy->labels.items[kept++] = copy->labels.items[i];
    copy->labels.count = kept;
    if (shaping->edit && !copy->to->failed)
        shaping->edit(copy, shaping->user);

    int64_t *sums = wp_copy_store(copy);
    for (size_t i = 0; sums && i < copy->to->column_count; i++)
        if (sources[i] >= 0)
            sums[i] += shaping->subtract ? -values[sources[i]] : values[sources[i]];
}

void wp_go_profile_add(const struct wp_shaping *shaping, const struct wp_profile *from,
                       struct wp_profile *to) {
    const struct wp_go_profile *shape = shaping->shape;
    int sources[WP_MAX_COLUMNS]; /* for each column of `to`, its column in `from` */
    memset(sources, -1, sizeof sources);
    for (const struct wp_go_profile_column *column = shape->columns; column->name; column++) {
        int target = wp_profile_find_column(to, column->name);
        if (target >= 0 && shaping->types & 1u << column->from)
            sources[target] = wp_profile_find_column(from, wp_type_info[column->from].name);
    }
    take_header(shape, from, to);

    struct wp_copy copy;
    if (wp_copy_begin(&copy, from, to))
        for (size_t i = 0; i < from->samples.count && !to->failed; i++)
            add_sample(shaping, &copy, i, sources);
    wp_copy_end(&copy);

    if (wp_profile_find_column(to, SAMPLES_COLUMN) == 0)
        for (size_t i = 0; i < to->samples.count && !to->failed; i++) {
            int64_t *values = wp_sample_values(to, i);
            values[0] = (values[1] + to->period / 2) / to->period;
        }
}
