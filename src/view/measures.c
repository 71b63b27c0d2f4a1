#include "view/measures.h"

#include <string.h>

#include "base/sample_types.h"
#include "view/view.h"
#include "view/wrappers.h"

static const struct meaning {
    const char *name, *title, *count;
    enum wp_subject subject;
    uint32_t types; /* wickprof's types that it stands for */
} meanings[] = {
    {"cpu", "CPU", "samples", WP_SUBJECT_CPU, WICK_CPU},
    {"alloc_space", "Allocated", "alloc_objects", WP_SUBJECT_ALLOCATED, WICK_ALLOC_SPACE},
    {"alloc_objects", "Allocations", NULL, WP_SUBJECT_ALLOCATED, WICK_ALLOC_OBJECTS},
    {"inuse_space", "Live heap", "inuse_objects", WP_SUBJECT_LIVE, WICK_INUSE_SPACE},
    {"inuse_objects", "Live objects", NULL, WP_SUBJECT_LIVE, WICK_INUSE_OBJECTS},
    {"space", "Heap", "objects", WP_SUBJECT_LIVE, WICK_INUSE_SPACE},
    {"objects", "Objects", NULL, WP_SUBJECT_LIVE, WICK_INUSE_OBJECTS},
    {"mutex_duration", "Wait caused", "mutex_count", WP_SUBJECT_HOLDING, WICK_MUTEX_DURATION},
    {"mutex_count", "Waits caused", NULL, WP_SUBJECT_HOLDING, WICK_MUTEX_COUNT},
    {"block_duration", "Time blocked", "block_count", WP_SUBJECT_WAITING, WICK_BLOCK_DURATION},
    {"block_count", "Times blocked", NULL, WP_SUBJECT_WAITING, WICK_BLOCK_COUNT},
    {"delay", "Delay", "contentions", WP_SUBJECT_DELAY, WICK_MUTEX_DURATION | WICK_BLOCK_DURATION},
    {"contentions", "Contentions", NULL, WP_SUBJECT_DELAY, WICK_MUTEX_COUNT | WICK_BLOCK_COUNT},
    {"wall", "Wall time", "samples", WP_SUBJECT_WALL, WICK_WALL},
    {"threads", "Threads", NULL, WP_SUBJECT_THREADS, WICK_THREADS},
    {"goroutine", "Goroutines", NULL, WP_SUBJECT_THREADS, WICK_THREADS},
    {"goroutines", "Goroutines", NULL, WP_SUBJECT_THREADS, WICK_THREADS},
    {"samples", "Samples", NULL, WP_SUBJECT_OTHER, 0},
};

static const char *column_name(const struct wp_profile *profile, size_t column) {
    return wp_profile_string(profile, profile->columns[column].type);
}

static struct meaning meaning_of(const char *name) {
    for (size_t i = 0; i < WP_COUNT(meanings); i++)
        if (!strcmp(name, meanings[i].name))
            return meanings[i];
    return (struct meaning){name, name, NULL, WP_SUBJECT_OTHER, 0};
}

struct wp_measure wp_measure_of(const struct wp_profile *profile, size_t column) {
    struct meaning meaning = meaning_of(column_name(profile, column));
    enum wp_subject subject = meaning.subject;
    struct wp_measure measure = {
        .column = column,
        .name = meaning.name,
        .unit_name = wp_profile_string(profile, profile->columns[column].unit),
        .title = meaning.title,
        .subject = subject,
        .types = meaning.types,
        .is_gauge = subject == WP_SUBJECT_LIVE || subject == WP_SUBJECT_THREADS,
        .count_column = meaning.count ? wp_profile_find_column(profile, meaning.count) : -1,
    };
    measure.unit = wp_unit_named(measure.unit_name);
    if (subject == WP_SUBJECT_ALLOCATED || subject == WP_SUBJECT_LIVE)
        measure.wrapper = WP_TRAIT_HEAP_WRAPPER;
    else if (subject != WP_SUBJECT_CPU && subject != WP_SUBJECT_OTHER)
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
        for (; at && measures[at - 1].subject > measure.subject; at--)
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

size_t wp_view_main_column(const struct wp_profile *profile) {
    for (size_t i = 0; profile->default_column && i < profile->column_count; i++)
        if (profile->columns[i].type == profile->default_column)
            return i;
    return profile->column_count ? profile->column_count - 1 : 0;
}
