#include "reader/view/flame.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Adds to the leaves only. */
static void add_part(struct wp_flame *flame, const struct wp_part *part, double scale,
                     bool is_before) {
    struct wp_stacks *stacks = flame->stacks;
    uint32_t root = 0;
    if (flame->apart) {
        const char *name = *part->name ? part->name : WP_PART_RUNNING;
        uint32_t id = wp_stacks_add_name(stacks, name, "");
        root = wp_call_tree_add(&flame->tree, 0, id, false);
    }
    for (size_t i = 0; i < part->sample_count && !stacks->failed; i++) {
        int64_t value = wp_sample_values(stacks->profile, part->samples[i])[flame->measure.column];
        flame->has_negative |= value < 0;
        if (value <= 0)
            continue;
        uint32_t leaf =
            wp_call_tree_add_sample(&flame->tree, root, part->samples[i], flame->options->reversed);
        stacks->failed |= !wp_vec_extend_to(&flame->boxes, flame->tree.nodes.count);
        if (stacks->failed)
            return;
        struct wp_box *box = &flame->boxes.items[leaf];
        *(is_before ? &box->before : &box->value) += (double)value * scale;
        *(is_before ? &box->before_variance : &box->variance) +=
            wp_sample_variance(stacks->profile, part->samples[i], flame->measure.column) * scale *
            scale;
    }
}

bool wp_flame_shows(const struct wp_flame *flame, uint32_t node) {
    return !node || (flame->boxes.items[node].width >= flame->narrowest &&
                     flame->tree.nodes.items[node].depth <= WP_FLAME_MAX_DEPTH);
}

static size_t count_shown(struct wp_flame *flame) {
    size_t count = 0;
    flame->depth = 0;
    for (uint32_t node = 0; node < flame->tree.nodes.count; node++) {
        if (wp_flame_shows(flame, node)) {
            count++;
            flame->depth = WP_MAX(flame->depth, flame->tree.nodes.items[node].depth);
        }
    }
    return count;
}

static void place_boxes(struct wp_flame *flame) {
    struct wp_box *boxes = flame->boxes.items;
    const struct wp_node *nodes = flame->tree.nodes.items;
    size_t count = flame->tree.nodes.count;
    for (size_t i = 0; i < count; i++)
        boxes[i].width = fmax(boxes[i].before, boxes[i].value);
    for (size_t i = count - 1; i; i--) {
        struct wp_box *parent = &boxes[nodes[i].parent];
        parent->width += boxes[i].width;
        parent->before += boxes[i].before;
        parent->value += boxes[i].value;
        parent->before_variance += boxes[i].before_variance;
        parent->variance += boxes[i].variance;
        flame->largest_change = fmax(flame->largest_change, fabs(boxes[i].value - boxes[i].before));
    }
    /* Depth first, a node follows either its parent or the last descendant of its left sibling. */
    for (size_t i = 1; i < count; i++) {
        uint32_t node = flame->tree.order[i], left = flame->tree.order[i - 1];
        while (nodes[left].depth > nodes[node].depth)
            left = nodes[left].parent;
        boxes[node].x = boxes[left].x + (left == nodes[node].parent ? 0 : boxes[left].width);
    }
}

static void finish(struct wp_flame *flame) {
    flame->stacks->failed |= !wp_vec_extend_to(&flame->boxes, flame->tree.nodes.count);
    wp_call_tree_sort(&flame->tree);
    if (flame->stacks->failed)
        return;
    place_boxes(flame);
    double pixel = flame->boxes.items[0].width / (double)flame->options->width;
    flame->narrowest = pixel * flame->options->min_width;
    while (count_shown(flame) > WP_FLAME_MAX_FRAMES) {
        flame->narrowest = fmax(flame->narrowest * 1.5, pixel / 100);
        flame->pruned = true;
    }
    flame->pruned |= flame->depth == WP_FLAME_MAX_DEPTH;
}

void wp_flame_lay_out(struct wp_flame *flame) {
    struct wp_label_groups parts;
    wp_call_tree_begin(&flame->tree, flame->stacks);
    wp_label_groups_divide(&parts, flame->stacks, &flame->measure, "");
    flame->apart = parts.list.count > 1;
    for (size_t i = 0; i < parts.list.count; i++)
        add_part(flame, &parts.list.items[i], 1, false);
    wp_label_groups_free(&parts);
    finish(flame);
}

void wp_flame_lay_out_diff(struct wp_flame *flame, const struct wp_part *before,
                           const struct wp_part *after, double scale) {
    wp_call_tree_begin(&flame->tree, flame->stacks);
    add_part(flame, before, scale, true);
    add_part(flame, after, 1, false);
    finish(flame);
}

void wp_flame_free(struct wp_flame *flame) {
    wp_call_tree_free(&flame->tree);
    free(flame->boxes.items);
}
