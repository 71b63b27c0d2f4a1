#include "reader/analysis/changes.h"

#include <stdlib.h>

bool wp_changes_begin(struct wp_changes *changes, const struct wp_diff *diff,
                      const struct wp_options *options) {
    *changes = (struct wp_changes){.diff = diff, .options = options};
    struct wp_stacks *stacks = &changes->stacks;
    if (!wp_stacks_begin(stacks, diff->profile, true))
        return false;
    changes->row_of_name = wp_stacks_calloc(stacks, stacks->names.count, sizeof(uint32_t));
    stacks->failed |= !wp_vec_reserve(&changes->rows, stacks->names.count);
    return !stacks->failed;
}

int wp_changes_end(struct wp_changes *changes, const struct wp_buffer *out,
                   struct wp_error *error) {
    wp_label_groups_free(&changes->parts);
    wp_function_totals_free(&changes->tally);
    free(changes->rows.items);
    free(changes->row_of_name);
    return wp_stacks_end(&changes->stacks, out, error);
}

static double sum_of(const struct wp_changes *changes, const struct wp_part *part) {
    int64_t sum = 0;
    for (size_t i = 0; i < part->sample_count; i++)
        wp_add(&sum,
               wp_sample_values(changes->diff->profile, part->samples[i])[changes->measure.column]);
    return (double)sum;
}

void wp_changes_split(struct wp_changes *changes, size_t position) {
    static const uint32_t none[1];
    struct wp_part part = {.name = "", .samples = none};
    if (position < changes->parts.list.count)
        part = changes->parts.list.items[position];
    size_t count = 0;
    while (count < part.sample_count && part.samples[count] < changes->diff->after_count)
        count++;
    changes->after = (struct wp_part){part.name, 0, part.samples, count};
    changes->before =
        (struct wp_part){part.name, 0, part.samples + count, part.sample_count - count};
    changes->whole = (struct wp_pair){sum_of(changes, &changes->before) * changes->scale,
                                      sum_of(changes, &changes->after)};
}

size_t wp_changes_choose(struct wp_changes *changes, size_t column, const char *key) {
    changes->measure = wp_measure_of(changes->diff->profile, column);
    changes->measure.count_column = -1;
    wp_label_groups_free(&changes->parts);
    wp_label_groups_divide(&changes->parts, &changes->stacks, &changes->measure, key);
    struct wp_pair all = {0, 0};
    const struct wp_diff *diff = changes->diff;
    changes->per_second = diff->per_second && !changes->measure.is_gauge;
    changes->scale =
        changes->per_second ? (double)diff->after.duration / (double)diff->before.duration : 1;
    for (size_t i = 0; changes->options->normalize && i < changes->parts.list.count; i++) {
        wp_changes_split(changes, i);
        all.before += changes->whole.before;
        all.after += changes->whole.after;
    }
    if (all.before > 0 && all.after > 0)
        changes->scale = all.after / all.before;
    return WP_MAX(changes->parts.list.count, (size_t)1);
}

static void add_side(struct wp_changes *changes, bool is_before) {
    wp_function_totals_add_up(&changes->tally, &changes->stacks, &changes->measure,
                              is_before ? &changes->before : &changes->after, WP_SORT_SELF);
    for (size_t i = 0; i < changes->tally.rows.count; i++) {
        const struct wp_row *row = &changes->tally.rows.items[i];
        if (!changes->row_of_name[row->name]) {
            changes->rows.items[changes->rows.count++] = (struct wp_changed){.site = row->site};
            changes->row_of_name[row->name] = (uint32_t)changes->rows.count;
        }
        struct wp_changed *changed = &changes->rows.items[changes->row_of_name[row->name] - 1];
        if (is_before) {
            changed->self.before = (double)row->self * changes->scale;
            changed->total.before = (double)row->total * changes->scale;
        } else {
            changed->self.after = (double)row->self;
            changed->total.after = (double)row->total;
        }
    }
}

static int compare_changes(const void *left, const void *right, void *context) {
    const struct wp_changed *a = left, *b = right;
    const struct wp_ranking *ranking = context;
    return wp_rank(ranking, wp_larger_first(wp_growth(a->self), wp_growth(b->self)),
                   wp_larger_first(wp_growth(a->total), wp_growth(b->total)), a->site, b->site);
}

void wp_changes_tally(struct wp_changes *changes, size_t part, enum wp_sort sort) {
    wp_changes_split(changes, part);
    changes->rows.count = 0;
    add_side(changes, false); /* first, so that lines are those of the newer build */
    add_side(changes, true);
    for (size_t i = 0; i < changes->rows.count; i++)
        changes->row_of_name[changes->stacks.sites.items[changes->rows.items[i].site].name] = 0;
    qsort_r(changes->rows.items, changes->rows.count, sizeof(struct wp_changed), compare_changes,
            &(struct wp_ranking){&changes->stacks, sort});
}
