#include "reader/analysis/ended_gauges.h"

#include <string.h>

#include "pprof/copy.h"
#include "reader/analysis/label_groups.h"

static void copy_part(struct wp_copy *copy, const struct wp_part *part, size_t column) {
    const char *name = *part->name ? part->name : WP_PART_RUNNING;
    uint32_t root = wp_profile_add_named_location(copy->to, name, strlen(name));
    for (size_t i = 0; i < part->sample_count && !copy->to->failed; i++) {
        wp_copy_load(copy, part->samples[i]);
        copy->to->failed |= !wp_vec_push(&copy->frames, root);
        int64_t *values = wp_copy_store(copy);
        if (values)
            wp_copy_value(copy, part->samples[i], column, values);
    }
}

/* NULL when memory runs out. */
static struct wp_profile *with_roots(const struct wp_profile *profile, size_t column,
                                     const struct wp_label_groups *parts) {
    struct wp_profile *fresh = wp_profile_new();
    struct wp_copy copy = {0};
    bool begun = fresh && wp_copy_begin(&copy, profile, fresh);
    if (begun)
        wp_column_add_like(fresh, profile, column);
    for (size_t i = 0; begun && i < parts->list.count; i++)
        copy_part(&copy, &parts->list.items[i], column);
    wp_copy_end(&copy);
    if (begun && !fresh->failed)
        return fresh;
    wp_profile_free(fresh);
    return NULL;
}

int wp_keep_ended_apart(const struct wp_profile *profile, size_t column, struct wp_profile **apart,
                        struct wp_error *error) {
    *apart = NULL;
    if (column >= profile->column_count)
        return 0;
    struct wp_measure measure = wp_measure_of(profile, column);
    if (!measure.is_gauge)
        return 0;
    struct wp_stacks stacks;
    if (wp_stacks_begin(&stacks, profile, false)) {
        struct wp_label_groups parts;
        wp_label_groups_divide(&parts, &stacks, &measure, "");
        if (parts.list.count > 1 && !(*apart = with_roots(profile, column, &parts)))
            stacks.failed = true;
        wp_label_groups_free(&parts);
    }
    return wp_stacks_end(&stacks, NULL, error);
}
