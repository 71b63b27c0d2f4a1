#include "net/shape.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "net/task.h"
#include "pprof/vocabulary.h"

#define SAMPLES_COLUMN "samples"

const struct wp_shape wp_shapes[WP_SHAPE_COUNT] = {
    [WP_SHAPE_CPU] = {"profile",
                      "process_cpu",
                      "Where threads run, over the next 30 seconds",
                      WICK_CPU,
                      "cpu",
                      "nanoseconds",
                      {{SAMPLES_COLUMN, "count", WP_CPU}, {"cpu", "nanoseconds", WP_CPU}}},
    [WP_SHAPE_HEAP] = {"heap",
                       "memory",
                       "Who allocated the live heap, and everything so far",
                       WICK_HEAP,
                       "space",
                       "bytes",
                       {{"alloc_objects", "count", WP_ALLOC_OBJECTS},
                        {"alloc_space", "bytes", WP_ALLOC_SPACE},
                        {"inuse_objects", "count", WP_INUSE_OBJECTS},
                        {"inuse_space", "bytes", WP_INUSE_SPACE}}},
    [WP_SHAPE_MUTEX] = {"mutex",
                        "mutex",
                        "Who held the locks that others waited for",
                        WICK_MUTEX,
                        "contentions",
                        "count",
                        {{"contentions", "count", WP_MUTEX_COUNT},
                         {"delay", "nanoseconds", WP_MUTEX_DURATION}}},
    [WP_SHAPE_BLOCK] = {"block",
                        "block",
                        "Who waited for locks, conditions and other threads",
                        WICK_BLOCK,
                        "contentions",
                        "count",
                        {{"contentions", "count", WP_BLOCK_COUNT},
                         {"delay", "nanoseconds", WP_BLOCK_DURATION}}},
    [WP_SHAPE_GOROUTINE] = {"goroutine",
                            "goroutine",
                            "Where each thread is now",
                            WICK_THREADS,
                            "goroutine",
                            "count",
                            {{"goroutine", "count", WP_THREADS}}},
    [WP_SHAPE_WALL] = {"wall",
                       "wall",
                       "Where threads have been, running or not",
                       WICK_WALL,
                       "wall",
                       "nanoseconds",
                       {{"wall", "nanoseconds", WP_WALL}}},
};

bool wp_is_span_label(const char *key) {
    return !strcmp(key, WP_LABEL_SPAN) || !strcmp(key, WP_LABEL_TRACE);
}

/* The number in a "key=number" comment. */
static int64_t figure(const struct wp_profile *profile, const char *key, int64_t fallback) {
    for (size_t i = 0; i < profile->comments.count; i++) {
        const char *comment = wp_profile_string(profile, profile->comments.items[i]);
        int64_t number =
            strncmp(comment, key, strlen(key)) ? 0 : strtoll(comment + strlen(key), NULL, 10);
        if (number > 0)
            return number;
    }
    return fallback;
}

struct wp_profile *wp_shape_new(const struct wp_shape *shape, uint32_t types,
                                const struct wp_options *options) {
    struct wp_profile *profile = wp_profile_new();
    if (!profile)
        return NULL;
    for (const struct wp_shape_column *column = shape->columns; column->name; column++)
        if (types & 1u << column->from)
            wp_profile_add_column(profile, column->name, column->unit);
    profile->period_type.type = wp_profile_add_string(profile, shape->period_type);
    profile->period_type.unit = wp_profile_add_string(profile, shape->period_unit);
    profile->period = shape->types == WICK_CPU    ? WP_NET_SECOND / (int64_t)options->hz
                      : shape->types == WICK_WALL ? WP_NET_SECOND / (int64_t)options->wall_hz
                      : shape->types == WICK_HEAP ? (int64_t)options->heap_rate
                                                  : 1;
    profile->time_nanos = wp_net_clock(CLOCK_REALTIME);
    if (!profile->failed)
        return profile;
    wp_profile_free(profile);
    return NULL;
}

static void take_header(const struct wp_shape *shape, const struct wp_profile *from,
                        struct wp_profile *to) {
    int64_t hz = figure(from, "hz=", 0);
    if (shape->types == WICK_CPU && hz && hz <= WP_NET_SECOND)
        to->period = WP_NET_SECOND / hz;
    if (shape->types == WICK_HEAP)
        to->period = figure(from, "heap_rate=", to->period);
    to->time_nanos = from->time_nanos;
    to->duration_nanos = from->duration_nanos;
    to->comments.count = 0;
    for (size_t i = 0; i < from->comments.count; i++)
        wp_profile_add_comment(to, "%s", wp_profile_string(from, from->comments.items[i]));
}

void wp_shape_give_addresses(struct wp_profile *profile) {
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
    if (!label->text || wp_is_span_label(key))
        return shaping->moment_labels;
    bool is_id =
        !strcmp(key, WP_LABEL_PID) || !strcmp(key, WP_LABEL_TID) ||
        (!strcmp(key, WP_LABEL_LOCK) && !strncmp(wp_profile_string(profile, label->text), "0x", 2));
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

void wp_shape_add(const struct wp_shaping *shaping, const struct wp_profile *from,
                  struct wp_profile *to) {
    const struct wp_shape *shape = shaping->shape;
    int sources[WP_MAX_COLUMNS]; /* for each column of `to`, its column in `from` */
    memset(sources, -1, sizeof sources);
    for (const struct wp_shape_column *column = shape->columns; column->name; column++) {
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
