#include "reader/analysis/heavy_stacks.h"

#include <stdlib.h>

#include "base/hash.h"

struct wp_frame_range wp_heavy_stack_load(struct wp_stacks *stacks, uint32_t sample) {
    size_t depth = wp_stacks_load(stacks, sample), first = wp_stacks_skip(stacks, depth, 0);
    depth -= depth > first + 1 && wp_site_name(stacks, stacks->stack[depth - 1])->is_group;
    return (struct wp_frame_range){first, depth};
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_identities(const void *left, const void *right) {
    const struct wp_heavy_stack *a = left, *b = right;
    return ORDER(a->identity, b->identity)
               ?: ORDER(a->with_line, b->with_line) ?: ORDER(a->sample, b->sample);
}

static int compare_values(const void *left, const void *right) {
    const struct wp_heavy_stack *a = left, *b = right;
    return wp_larger_first((double)a->value, (double)b->value) ?: ORDER(a->sample, b->sample);
}

static void merge(wp_heavy_stacks *list) {
    struct wp_heavy_stack *items = list->items;
    size_t count = 0;
    int64_t most = 0;
    for (size_t i = 0; i < list->count;) {
        struct wp_heavy_stack line = items[i];
        while (++i < list->count && items[i].with_line == line.with_line)
            wp_add(&line.value, items[i].value);
        if (!count || items[count - 1].identity != line.identity) {
            items[count++] = line;
            most = line.value;
            continue;
        }
        wp_add(&items[count - 1].value, line.value);
        if (wp_larger_first((double)line.value, (double)most) < 0) {
            items[count - 1].sample = line.sample;
            most = line.value;
        }
    }
    list->count = count;
}

void wp_heavy_stacks_find(wp_heavy_stacks *list, struct wp_stacks *stacks,
                          const struct wp_measure *measure, const struct wp_part *part) {
    *list = (wp_heavy_stacks){0};
    stacks->failed |= !wp_vec_reserve(list, part->sample_count);
    if (stacks->failed || !part->sample_count)
        return;
    for (size_t i = 0; i < part->sample_count; i++) {
        uint32_t sample = part->samples[i];
        struct wp_frame_range range = wp_heavy_stack_load(stacks, sample);
        const uint32_t *leaf = stacks->stack + range.first;
        uint64_t identity = wp_hash_bytes(wp_hash_word(0, stacks->sites.items[*leaf].name),
                                          leaf + 1, (range.end - range.first - 1) * sizeof *leaf);
        list->items[list->count++] = (struct wp_heavy_stack){
            sample, wp_sample_values(stacks->profile, sample)[measure->column], identity,
            wp_hash_word(wp_hash_word(identity, 0), *leaf)};
    }
    qsort(list->items, list->count, sizeof *list->items, compare_identities);
    merge(list);
    qsort(list->items, list->count, sizeof *list->items, compare_values);
}
