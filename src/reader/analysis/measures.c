#include "reader/analysis/measures.h"

#include <string.h>

#include "base/sample_types.h"
#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/wrappers.h"

struct meaning {
    const char *name, *title, *count;
    enum wp_topic topic;
    uint32_t types; /* wickprof's types that it stands for */
};

/* Other profilers' columns. */
static const struct meaning foreign[] = {
    {"space", "Heap", "objects", WP_TOPIC_LIVE, WICK_INUSE_SPACE},
    {"objects", "Objects", NULL, WP_TOPIC_LIVE, WICK_INUSE_OBJECTS},
    {"delay", "Delay", "contentions", WP_TOPIC_DELAY, WICK_MUTEX_DURATION | WICK_BLOCK_DURATION},
    {"contentions", "Contentions", NULL, WP_TOPIC_DELAY, WICK_MUTEX_COUNT | WICK_BLOCK_COUNT},
    {"goroutine", "Goroutines", NULL, WP_TOPIC_THREADS, WICK_THREADS},
    {"goroutines", "Goroutines", NULL, WP_TOPIC_THREADS, WICK_THREADS},
    {"samples", "Samples", NULL, WP_TOPIC_OTHER, 0},
};

static const char *column_name(const struct wp_profile *profile, size_t column) {
    return wp_profile_string(profile, profile->columns[column].type);
}

static struct meaning meaning_of(const char *name) {
    for (const struct wp_type_info *type = wp_type_info; type < wp_type_info + WP_TYPE_COUNT;
         type++)
        if (!strcmp(name, type->name))
            return (struct meaning){type->name, type->title, type->counted_by, type->topic,
                                    1u << (type - wp_type_info)};
    for (size_t i = 0; i < WP_COUNT(foreign); i++)
        if (!strcmp(name, foreign[i].name))
            return foreign[i];
    return (struct meaning){name, name, NULL, WP_TOPIC_OTHER, 0};
}

struct wp_measure wp_measure_of(const struct wp_profile *profile, size_t column) {
    struct meaning meaning = meaning_of(column_name(profile, column));
    enum wp_topic topic = meaning.topic;
    struct wp_measure measure = {
        .column = column,
        .name = meaning.name,
        .unit_name = wp_profile_string(profile, profile->columns[column].unit),
        .title = meaning.title,
        .topic = topic,
        .types = meaning.types,
        .is_gauge = meaning.types & WP_GAUGE_TYPES,
        .has_peaks = meaning.types & WICK_MEMORY,
        .count_column = meaning.count ? wp_profile_find_column(profile, meaning.count) : -1,
    };
    if ((meaning.types & WICK_INUSE_SPACE) && wp_comments_count(profile, WP_COMMENT_ATTACHED) > 0)
        measure.title = "Live heap since attach";
    measure.unit = wp_unit_named(measure.unit_name);
    if (wp_topic_is_memory(topic))
        measure.wrapper = WP_TRAIT_HEAP_WRAPPER;
    else if (topic != WP_TOPIC_CPU && topic != WP_TOPIC_OTHER)
        measure.wrapper = WP_TRAIT_LOCK_WRAPPER;
    for (size_t i = 0; i < profile->column_count; i++) {
        const char *count = meaning_of(column_name(profile, i)).count;
        measure.is_count |= count && !strcmp(count, measure.name);
    }
    return measure;
}

size_t wp_measures_list(const struct wp_profile *profile,
                        struct wp_measure measures[static WP_MAX_COLUMNS]) {
    size_t count = 0;
    for (size_t column = 0; column < profile->column_count; column++) {
        struct wp_measure measure = wp_measure_of(profile, column);
        if (measure.is_count)
            continue;
        size_t at = count++;
        for (; at && measures[at - 1].topic > measure.topic; at--)
            measures[at] = measures[at - 1];
        measures[at] = measure;
    }
    return count;
}

int64_t wp_column_total(const struct wp_profile *profile, size_t column) {
    int64_t total = 0;
    for (size_t sample = 0; sample < profile->samples.count; sample++)
        wp_add(&total, wp_sample_values(profile, sample)[column]);
    return total;
}

static bool has_values(const struct wp_profile *profile, size_t column) {
    for (size_t sample = 0; sample < profile->samples.count; sample++)
        if (wp_sample_values(profile, sample)[column])
            return true;
    return false;
}

bool wp_measure_goes_unsaid(const struct wp_profile *profile, const struct wp_measure *measure) {
    if (has_values(profile, measure->column))
        return false;
    for (size_t column = 0; column < profile->column_count; column++)
        if (has_values(profile, column) ||
            ((measure->types & (WICK_MEMORY | WICK_TEMPORARY_OBJECTS)) &&
             !(wp_measure_of(profile, column).types & (WICK_MEMORY | WICK_TEMPORARY_OBJECTS))))
            return true;
    return false;
}

bool wp_measure_is_aside(const struct wp_profile *profile, const struct wp_measure *measure) {
    if (measure->topic == WP_TOPIC_WALL)
        return profile->column_count > 1 && wp_comments_id(profile, WP_COMMENT_WALL_BY_DEFAULT);
    for (size_t i = 0; (measure->types & WP_WAIT_FOLLOWERS) && i < profile->column_count; i++)
        if (!(wp_measure_of(profile, i).types & WP_WAIT_FOLLOWERS))
            return true;
    return false;
}

size_t wp_main_column(const struct wp_profile *profile) {
    for (size_t i = 0; profile->default_column && i < profile->column_count; i++)
        if (profile->columns[i].type == profile->default_column)
            return i;
    return profile->column_count ? profile->column_count - 1 : 0;
}
