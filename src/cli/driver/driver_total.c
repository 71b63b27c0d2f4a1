#include "cli/driver/driver_total.h"

#include <inttypes.h>
#include <string.h>

#include "pprof/copy.h"
#include "pprof/vocabulary.h"

int wp_driver_total_add(struct wp_driver_total *total, struct wp_profile *part,
                        struct wp_error *error) {
    /* Counts in comments are worked out for each read. */
    size_t kept = 0;
    for (size_t i = 0; i < part->comments.count; i++)
        if (!strncmp(wp_profile_string(part, part->comments.items[i]), WP_COMMENT_WARNING,
                     strlen(WP_COMMENT_WARNING)))
            part->comments.items[kept++] = part->comments.items[i];
    part->comments.count = kept;
    int result = wp_merge_add(&total->merge, part, error);
    wp_profile_free(part);
    return result;
}

static void copy_change(struct wp_copy *copy, const struct wp_mark *mark, const char *type) {
    const struct wp_profile *sum = copy->from;
    int64_t time = 0;
    for (size_t i = 0; i < sum->samples.count; i++) {
        int64_t change =
            sum->values.items[i] - (i < mark->values.count ? mark->values.items[i] : 0);
        int64_t *value = change ? wp_copy_sample(copy, i) : NULL;
        if (value) {
            *value += change;
            wp_profile_add_variance(copy->to, value, (double)change * (double)sum->period);
        }
        time += change;
    }
    if (sum->period)
        wp_profile_add_comment(copy->to, "%s_samples=%" PRId64, type, time / sum->period);
}

struct wp_profile *wp_driver_total_since(const struct wp_driver_total *total,
                                         const struct wp_mark *mark, uint32_t types) {
    struct wp_profile *profile = wp_profile_new();
    if (!profile)
        return NULL;
    const struct wp_type_info *type = &wp_type_info[total->type];
    if (types & 1U << total->type)
        wp_profile_add_column(profile, type->name, type->unit);
    struct wp_copy copy = {0};
    if (total->merge.sum && wp_copy_begin(&copy, total->merge.sum, profile)) {
        wp_copy_header(&copy);
        if (profile->column_count)
            copy_change(&copy, mark, type->name);
    }
    wp_copy_end(&copy);
    profile->columns_with_errors = (uint32_t)profile->column_count;
    profile->default_column = profile->columns[0].type;
    profile->time_nanos = mark->time ? mark->time : total->began;
    profile->duration_nanos = total->until - profile->time_nanos;
    if (!profile->failed)
        return profile;
    wp_profile_free(profile);
    return NULL;
}

bool wp_driver_total_mark(const struct wp_driver_total *total, struct wp_cursor *cursor) {
    const struct wp_profile *sum = total->merge.sum;
    return wp_cursor_mark(cursor, sum ? sum->values.items : NULL, sum ? sum->samples.count : 0,
                          total->until);
}
