/* Stacks merged by their common prefixes, for flame graphs. Ordinary code. */
#pragma once

#include "reader/analysis/stacks.h"

struct wp_node {
    uint32_t parent, depth;
    uint32_t name;
    bool inlined; /* in every stack that has it */
};

/* Node 0 is the root, and a parent comes before its children. */
struct wp_call_tree {
    struct wp_stacks *stacks;
    WP_VEC(struct wp_node) nodes;
    struct wp_index index;

    /* Set by wp_call_tree_sort: the nodes depth first, with children in the order of their names,
     * and each node's position in that. */
    uint32_t *order, *position;
};

void wp_call_tree_begin(struct wp_call_tree *tree, struct wp_stacks *stacks);
void wp_call_tree_free(struct wp_call_tree *tree);

/* Both find or add nodes and return the last; 0 when memory ran out. */
uint32_t wp_call_tree_add(struct wp_call_tree *tree, uint32_t parent, uint32_t name, bool inlined);
/* A `reversed` stack starts at its leaf, though a group's frame stays first. */
uint32_t wp_call_tree_add_sample(struct wp_call_tree *tree, uint32_t parent, size_t sample,
                                 bool reversed);

void wp_call_tree_sort(struct wp_call_tree *tree);
