#include "reader/analysis/call_tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

void wp_call_tree_begin(struct wp_call_tree *tree, struct wp_stacks *stacks) {
    *tree = (struct wp_call_tree){.stacks = stacks};
    stacks->failed |= !wp_vec_extend_to(&tree->nodes, 1);
}

void wp_call_tree_free(struct wp_call_tree *tree) {
    free(tree->nodes.items);
    free(tree->order);
    free(tree->position);
    wp_index_free(&tree->index);
    *tree = (struct wp_call_tree){0};
}

uint32_t wp_call_tree_add(struct wp_call_tree *tree, uint32_t parent, uint32_t name, bool inlined) {
    if (tree->stacks->failed)
        return 0;
    uint64_t hash = wp_hash_word(0, (uint64_t)parent << 32 | name);
    struct wp_index_search search = wp_index_search(&tree->index, hash);
    for (uint32_t id; (id = wp_index_next(&search));) {
        struct wp_node *node = &tree->nodes.items[id];
        if (node->parent == parent && node->name == name) {
            node->inlined &= inlined;
            return id;
        }
    }
    size_t id = tree->nodes.count;
    struct wp_node node = {parent, tree->nodes.items[parent].depth + 1, name, inlined};
    tree->stacks->failed = id == UINT32_MAX || !wp_vec_push(&tree->nodes, node) ||
                           !wp_index_add(&tree->index, hash, (uint32_t)id);
    return tree->stacks->failed ? 0 : (uint32_t)id;
}

static uint32_t add_frame(struct wp_call_tree *tree, uint32_t parent, size_t frame) {
    const struct wp_site *site = &tree->stacks->sites.items[tree->stacks->stack[frame]];
    return wp_call_tree_add(tree, parent, site->name, site->inlined);
}

uint32_t wp_call_tree_add_sample(struct wp_call_tree *tree, uint32_t parent, size_t sample,
                                 bool reversed) {
    size_t depth = wp_stacks_load(tree->stacks, sample);
    if (wp_site_name(tree->stacks, tree->stacks->stack[depth - 1])->is_group)
        parent = add_frame(tree, parent, --depth);
    for (size_t i = 0; i < depth; i++)
        parent = add_frame(tree, parent, reversed ? i : depth - 1 - i);
    return parent;
}

static int compare_names(const void *left, const void *right, void *context) {
    const struct wp_name *names = context;
    return strcmp(names[*(const uint32_t *)left].text, names[*(const uint32_t *)right].text);
}

/* Puts every node but the root in tree->order by name: a counting sort, as names are few. */
static void sort_by_name(struct wp_call_tree *tree, uint32_t *names, uint32_t *starts) {
    const struct wp_node *nodes = tree->nodes.items;
    uint32_t name_count = (uint32_t)tree->stacks->names.count;
    for (uint32_t name = 0; name < name_count; name++)
        names[name] = name;
    qsort_r(names, name_count, sizeof *names, compare_names, tree->stacks->names.items);
    for (size_t id = 1; id < tree->nodes.count; id++)
        starts[nodes[id].name]++;
    for (uint32_t i = 0, used = 0; i < name_count; i++) {
        uint32_t count = starts[names[i]];
        starts[names[i]] = used;
        used += count;
    }
    for (uint32_t id = 1; id < tree->nodes.count; id++)
        tree->order[starts[nodes[id].name]++] = id;
}

static void place_nodes(struct wp_call_tree *tree, uint32_t *descendants, uint32_t *taken) {
    const struct wp_node *nodes = tree->nodes.items;
    uint32_t count = (uint32_t)tree->nodes.count;
    for (uint32_t id = count - 1; id; id--)
        descendants[nodes[id].parent] += descendants[id] + 1;
    for (uint32_t i = 0; i + 1 < count; i++) { /* first, relative to the parent */
        uint32_t id = tree->order[i];
        tree->position[id] = 1 + taken[nodes[id].parent];
        taken[nodes[id].parent] += descendants[id] + 1;
    }
    tree->order[0] = 0;
    for (uint32_t id = 1; id < count; id++) {
        tree->position[id] += tree->position[nodes[id].parent];
        tree->order[tree->position[id]] = id;
    }
}

void wp_call_tree_sort(struct wp_call_tree *tree) {
    struct wp_stacks *stacks = tree->stacks;
    size_t count = tree->nodes.count, name_count = stacks->names.count;
    wp_index_free(&tree->index);
    tree->order = wp_stacks_calloc(stacks, count, sizeof(uint32_t));
    tree->position = wp_stacks_calloc(stacks, count, sizeof(uint32_t));
    uint32_t *scratch = wp_stacks_calloc(stacks, 2 * (count + name_count), sizeof *scratch);
    if (!stacks->failed) {
        sort_by_name(tree, scratch, scratch + name_count);
        place_nodes(tree, scratch + 2 * name_count, scratch + 2 * name_count + count);
    }
    free(scratch);
}
