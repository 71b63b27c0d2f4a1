/* Who is behind a function that has most of a table. Ordinary code. */
#pragma once

#include "reader/analysis/function_detail.h"

enum { WP_MOST_HELPERS_BETWEEN = 2 };

struct wp_helper_callers {
    wp_neighbours list;
    /* The sites of the functions that lead from those callers to the helper, from the inside. */
    uint32_t between[WP_MOST_HELPERS_BETWEEN];
    size_t between_count;
};

/* If this function's self is at least half of the part, and its callers say more than it does,
 * lists them with their shares of that self. That is so when several callers share it, maybe
 * through a few more helpers, or when it is in a library. The caller frees callers->list.items. */
void wp_helper_callers_find(struct wp_helper_callers *callers, struct wp_stacks *stacks,
                            const struct wp_measure *measure, const struct wp_part *part,
                            uint32_t name, int64_t self);
