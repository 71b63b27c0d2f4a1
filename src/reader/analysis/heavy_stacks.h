/* One column added up by whole stack, whatever the labels. Ordinary code. */
#pragma once

#include "reader/analysis/label_groups.h"

struct wp_heavy_stack {
    uint32_t sample; /* one with this stack, at the costliest line of its leaf */
    int64_t value;
    uint64_t identity, with_line; /* hashes, without and with that line */
};

typedef WP_VEC(struct wp_heavy_stack) wp_heavy_stacks;

/* The heaviest first. Stacks are one if they differ only in the line of the leaf, or below a
 * wrapper that the user named. The caller frees list->items. */
void wp_heavy_stacks_find(wp_heavy_stacks *list, struct wp_stacks *stacks,
                          const struct wp_measure *measure, const struct wp_part *part);

/* The frames that count are stacks->stack[first] up to stacks->stack[end - 1]. */
struct wp_frame_range {
    size_t first, end;
};

struct wp_frame_range wp_heavy_stack_load(struct wp_stacks *stacks, uint32_t sample);
