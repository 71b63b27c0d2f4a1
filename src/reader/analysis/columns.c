#include "reader/analysis/columns.h"

#include <errno.h>
#include <string.h>

#include "base/sample_types.h"
#include "pprof/comments.h"
#include "pprof/copy.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/measures.h"

static void copy_columns(struct wp_copy *copy, const bool *chosen) {
    const struct wp_profile *from = copy->from;
    size_t columns[WP_MAX_COLUMNS], count = 0;
    wp_copy_header(copy);
    for (size_t i = 0; i < from->column_count; i++) {
        if (chosen[i]) {
            wp_column_add_like(copy->to, from, i);
            columns[count++] = i;
        }
    }
    if (!chosen[wp_main_column(from)]) {
        struct wp_measure measures[WP_MAX_COLUMNS];
        if (!copy->to->failed && wp_measures_list(copy->to, measures))
            copy->to->default_column = copy->to->columns[measures[0].column].type;
    }
    for (size_t sample = 0; sample < from->samples.count; sample++) {
        const int64_t *old = wp_sample_values(from, sample);
        bool counts = false;
        for (size_t i = 0; i < count; i++)
            counts |= old[columns[i]] != 0;
        int64_t *values = counts ? wp_copy_sample(copy, sample) : NULL;
        for (size_t i = 0; values && i < count; i++)
            wp_copy_value(copy, sample, columns[i], &values[i]);
    }
}

struct wp_profile *wp_columns_copy(const struct wp_profile *profile, const bool *chosen) {
    struct wp_copy copy = {0};
    struct wp_profile *fresh = wp_profile_new();
    if (fresh && wp_copy_begin(&copy, profile, fresh))
        copy_columns(&copy, chosen);
    wp_copy_end(&copy);
    if (fresh && !fresh->failed)
        return fresh;
    wp_profile_free(fresh);
    return NULL;
}

static int no_such_type(const struct wp_profile *profile, const char *name, size_t length,
                        struct wp_error *error) {
    int result = wp_fail(error, EINVAL, "the profile has no sample type '%.*s'; choose from",
                         (int)length, name);
    for (size_t i = 0; error && i < profile->column_count; i++)
        wp_fail(error, EINVAL, "%s%s %s", error->text, i ? "," : "",
                wp_measure_of(profile, i).name);
    return result;
}

static int choose(const struct wp_profile *profile, const char *types,
                  bool chosen[static WP_MAX_COLUMNS], struct wp_error *error) {
    while (*(types += strspn(types, ", "))) {
        size_t length = strcspn(types, ", ");
        uint32_t named = wp_types_named(types, length);
        bool found = false;
        for (size_t i = 0; i < profile->column_count; i++) {
            struct wp_measure measure = wp_measure_of(profile, i);
            if (named == WICK_ALL || (measure.types & named) ||
                (strlen(measure.name) == length && !memcmp(measure.name, types, length)))
                found = chosen[i] = true;
        }
        if (!found)
            return no_such_type(profile, types, length, error);
        types += length;
    }
    return 0;
}

int wp_columns_select(struct wp_profile **profile, const char *types, struct wp_error *error) {
    bool chosen[WP_MAX_COLUMNS] = {0};
    int result = choose(*profile, types, chosen, error);
    if (!result && !(wp_types_implied(types) & WICK_WALL))
        wp_comments_set_id(*profile, WP_COMMENT_WALL_BY_DEFAULT, 0);
    size_t count = 0;
    for (size_t i = 0; i < WP_MAX_COLUMNS; i++)
        count += chosen[i];
    if (result || !count || count == (*profile)->column_count)
        return result;
    struct wp_profile *fresh = wp_columns_copy(*profile, chosen);
    if (!fresh)
        return wp_fail(error, ENOMEM, "out of memory while choosing sample types");
    wp_profile_free(*profile);
    *profile = fresh;
    return 0;
}
