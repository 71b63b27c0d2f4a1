#include "reader/analysis/function_totals.h"

#include <stdlib.h>
#include <string.h>

struct wp_function_totals_name {
    uint32_t row, last_sample; /* both count from 1 */
};

struct wp_function_totals_site {
    int64_t self, total;
    bool used;
};

static struct wp_row *row_of(struct wp_function_totals *tally, uint32_t site, uint32_t name) {
    if (!tally->sites[site].used) {
        tally->sites[site].used = true;
        tally->used_sites.items[tally->used_sites.count++] = site;
    }
    if (!tally->names[name].row) {
        tally->rows.items[tally->rows.count++] = (struct wp_row){.name = name, .site = site};
        tally->names[name].row = (uint32_t)tally->rows.count;
    }
    return &tally->rows.items[tally->names[name].row - 1];
}

static void add_sample(struct wp_function_totals *tally, struct wp_stacks *stacks,
                       const struct wp_measure *measure, uint32_t sample) {
    const int64_t *values = wp_sample_values(stacks->profile, sample);
    int64_t value = values[measure->column];
    double variance = wp_sample_variance(stacks->profile, sample, measure->column);
    size_t depth = wp_stacks_load(stacks, sample);
    size_t leaf = wp_stacks_skip(stacks, depth, measure->wrapper);
    if (depth > 1 && wp_site_name(stacks, stacks->stack[depth - 1])->is_group)
        depth--;
    for (size_t i = leaf; i < depth; i++) {
        uint32_t site = stacks->stack[i], name = stacks->sites.items[site].name;
        if (tally->names[name].last_sample == sample + 1)
            continue;
        tally->names[name].last_sample = sample + 1;
        struct wp_row *row = row_of(tally, site, name);
        wp_add(&row->total, value);
        row->total_variance += variance;
        wp_add(&tally->sites[site].total, value);
        if (i > leaf)
            continue;
        wp_add(&row->self, value);
        row->self_variance += variance;
        wp_add(&tally->sites[site].self, value);
        if (measure->count_column >= 0) {
            wp_add(&row->count, values[measure->count_column]);
            wp_add(&tally->count, values[measure->count_column]);
        }
    }
}

static void choose_lines(struct wp_function_totals *tally, const struct wp_stacks *stacks) {
    for (size_t i = 0; i < tally->used_sites.count; i++) {
        uint32_t site = tally->used_sites.items[i];
        struct wp_row *row = row_of(tally, site, stacks->sites.items[site].name);
        const struct wp_function_totals_site *a = &tally->sites[site],
                                             *b = &tally->sites[row->site];
        int order = wp_larger_first((double)a->self, (double)b->self);
        if ((order ? order : wp_larger_first((double)a->total, (double)b->total)) < 0)
            row->site = site;
    }
}

int wp_rank(const struct wp_ranking *ranking, int by_self, int by_total, uint32_t a, uint32_t b) {
    if (by_self && (ranking->sort == WP_SORT_SELF || !by_total))
        return by_self;
    if (by_total)
        return by_total;
    return strcmp(wp_site_name(ranking->stacks, a)->text, wp_site_name(ranking->stacks, b)->text);
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct wp_row *a = left, *b = right;
    return wp_rank(context, wp_larger_first((double)a->self, (double)b->self),
                   wp_larger_first((double)a->total, (double)b->total), a->site, b->site);
}

void wp_function_totals_add_up(struct wp_function_totals *tally, struct wp_stacks *stacks,
                               const struct wp_measure *measure, const struct wp_part *part,
                               enum wp_sort sort) {
    tally->rows.count = tally->used_sites.count = 0;
    tally->count = 0;
    if (!tally->names && !stacks->failed) {
        tally->names = wp_stacks_calloc(stacks, stacks->names.count, sizeof *tally->names);
        tally->sites = wp_stacks_calloc(stacks, stacks->sites.count, sizeof *tally->sites);
        stacks->failed |= !wp_vec_reserve(&tally->rows, stacks->names.count) ||
                          !wp_vec_reserve(&tally->used_sites, stacks->sites.count);
    }
    if (stacks->failed)
        return;
    for (size_t i = 0; i < part->sample_count; i++)
        add_sample(tally, stacks, measure, part->samples[i]);
    choose_lines(tally, stacks);
    for (size_t i = 0; i < tally->used_sites.count; i++)
        tally->sites[tally->used_sites.items[i]] = (struct wp_function_totals_site){0};
    for (size_t i = 0; i < tally->rows.count; i++)
        tally->names[tally->rows.items[i].name] = (struct wp_function_totals_name){0};
    qsort_r(tally->rows.items, tally->rows.count, sizeof(struct wp_row), compare_rows,
            &(struct wp_ranking){stacks, sort});
}

void wp_function_totals_free(struct wp_function_totals *tally) {
    free(tally->rows.items);
    free(tally->names);
    free(tally->sites);
    free(tally->used_sites.items);
    *tally = (struct wp_function_totals){0};
}
