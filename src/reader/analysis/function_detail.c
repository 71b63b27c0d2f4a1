#include "reader/analysis/function_detail.h"

#include <stdlib.h>
#include <string.h>

/* The last sample that counted, from 1, and the position in a list, from 1. */
struct seen {
    uint32_t sample, position;
};

struct walk {
    struct wp_function_detail *detail;
    struct wp_stacks *stacks;
    uint32_t name, mark;
    int64_t value;
    struct seen *lines;              /* by site */
    uint32_t *as_caller, *as_callee; /* by name: the last sample that counted */
};

/* Two sites are one line if the function is inlined in some places only. */
static struct seen *seen_line(struct walk *walk, uint32_t id) {
    struct wp_site site = walk->stacks->sites.items[id];
    site.inlined = false;
    struct seen *seen = &walk->lines[wp_stacks_find_site(walk->stacks, site) ?: id];
    if (!seen->position &&
        wp_vec_push(&walk->detail->lines, (struct wp_line_cost){site.file, site.line, 0, 0}))
        seen->position = (uint32_t)walk->detail->lines.count;
    walk->stacks->failed |= !seen->position;
    return seen;
}

static void add_line(struct walk *walk, uint32_t site, bool is_leaf) {
    struct seen *seen = seen_line(walk, site);
    if (!seen->position || seen->sample == walk->mark)
        return;
    seen->sample = walk->mark;
    struct wp_line_cost *line = &walk->detail->lines.items[seen->position - 1];
    wp_add(&line->total, walk->value);
    wp_add(&line->self, is_leaf ? walk->value : 0);
}

static void add_neighbour(struct walk *walk, wp_neighbours *list, uint32_t *marks, uint32_t site) {
    const struct wp_stacks *stacks = walk->stacks;
    uint32_t name = stacks->sites.items[site].name;
    if (name == walk->name || marks[name] == walk->mark || stacks->names.items[name].is_group)
        return;
    marks[name] = walk->mark;
    walk->stacks->failed |= !wp_vec_push(list, (struct wp_neighbour){site, walk->value});
}

static void add_stack(struct walk *walk, size_t depth, unsigned wrapper) {
    struct wp_function_detail *detail = walk->detail;
    const uint32_t *stack = walk->stacks->stack;
    const struct wp_site *sites = walk->stacks->sites.items;
    size_t innermost = 0;
    while (innermost < depth && sites[stack[innermost]].name != walk->name)
        innermost++;
    if (innermost == depth)
        return;
    size_t leaf = WP_MIN(wp_stacks_skip(walk->stacks, depth, wrapper), innermost);
    wp_add(&detail->total, walk->value);
    wp_add(&detail->self, leaf == innermost ? walk->value : 0);
    for (size_t i = innermost; i < depth; i++) {
        if (sites[stack[i]].name != walk->name)
            continue;
        add_line(walk, stack[i], i == leaf);
        if (i + 1 < depth)
            add_neighbour(walk, &detail->callers, walk->as_caller, stack[i + 1]);
        if (i > leaf)
            add_neighbour(walk, &detail->callees, walk->as_callee, stack[i - 1]);
    }
}

static int compare_lines(const void *left, const void *right) {
    const struct wp_line_cost *a = left, *b = right;
    return (a->file > b->file) - (a->file < b->file) ?: (a->line > b->line) - (a->line < b->line);
}

static int compare_sites(const void *left, const void *right, void *context) {
    const struct wp_site *sites = ((const struct wp_stacks *)context)->sites.items;
    uint32_t a = ((const struct wp_neighbour *)left)->site;
    uint32_t b = ((const struct wp_neighbour *)right)->site;
    return (sites[a].name > sites[b].name) - (sites[a].name < sites[b].name) ?: (a > b) - (a < b);
}

static int compare_values(const void *left, const void *right, void *stacks) {
    const struct wp_neighbour *a = left, *b = right;
    return wp_larger_first((double)a->value, (double)b->value)
               ?: strcmp(wp_site_name(stacks, a->site)->text, wp_site_name(stacks, b->site)->text);
}

void wp_neighbours_merge(wp_neighbours *list, const struct wp_stacks *stacks) {
    if (!list->count)
        return;
    struct wp_neighbour *items = list->items;
    qsort_r(items, list->count, sizeof *items, compare_sites, (void *)stacks);
    size_t count = 0;
    int64_t most = 0;
    for (size_t i = 0; i < list->count;) {
        struct wp_neighbour site = items[i];
        while (++i < list->count && items[i].site == site.site)
            wp_add(&site.value, items[i].value);
        if (!count ||
            wp_site_name(stacks, items[count - 1].site) != wp_site_name(stacks, site.site)) {
            items[count++] = site;
            most = site.value;
            continue;
        }
        wp_add(&items[count - 1].value, site.value);
        if (wp_larger_first((double)site.value, (double)most) < 0) {
            items[count - 1].site = site.site;
            most = site.value;
        }
    }
    list->count = count;
    qsort_r(items, count, sizeof *items, compare_values, (void *)stacks);
}

void wp_function_detail_find(struct wp_function_detail *detail, struct wp_stacks *stacks,
                             const struct wp_measure *measure, const struct wp_part *part,
                             uint32_t name) {
    *detail = (struct wp_function_detail){0};
    struct walk walk = {
        .detail = detail,
        .stacks = stacks,
        .name = name,
        .lines = wp_stacks_calloc(stacks, stacks->sites.count, sizeof(struct seen)),
        .as_caller = wp_stacks_calloc(stacks, stacks->names.count, sizeof(uint32_t)),
        .as_callee = wp_stacks_calloc(stacks, stacks->names.count, sizeof(uint32_t)),
    };
    for (size_t i = 0; i < part->sample_count && !stacks->failed; i++) {
        walk.mark = part->samples[i] + 1;
        walk.value = wp_sample_values(stacks->profile, part->samples[i])[measure->column];
        add_stack(&walk, wp_stacks_load(stacks, part->samples[i]), measure->wrapper);
    }
    if (detail->lines.count)
        qsort(detail->lines.items, detail->lines.count, sizeof *detail->lines.items, compare_lines);
    wp_neighbours_merge(&detail->callers, stacks);
    wp_neighbours_merge(&detail->callees, stacks);
    free(walk.lines);
    free(walk.as_caller);
    free(walk.as_callee);
}

void wp_function_detail_free(struct wp_function_detail *detail) {
    free(detail->lines.items);
    free(detail->callers.items);
    free(detail->callees.items);
}
