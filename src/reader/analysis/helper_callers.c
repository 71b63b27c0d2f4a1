#include "reader/analysis/helper_callers.h"

#include <string.h>

#define MOST_OF_A_TABLE 0.5
#define NEARLY_ALL 0.9

/* The position of the next function outwards that is another, and no wrapper. */
static size_t step_out(struct wp_stacks *stacks, size_t at, size_t depth, unsigned wrapper) {
    const struct wp_name *from = wp_site_name(stacks, stacks->stack[at]);
    while (++at < depth && (wp_site_name(stacks, stacks->stack[at]) == from ||
                            (wrapper && (wp_site_traits(stacks, stacks->stack[at]) & wrapper)))) {
    }
    return at;
}

/* In a stripped library, one address says no more than another, but an exported function does. */
static size_t pass_unnamed(const struct wp_stacks *stacks, size_t at, size_t depth,
                           const struct wp_name *helper) {
    for (size_t next = at; helper->unnamed && next < depth; next++) {
        const struct wp_name *caller = wp_site_name(stacks, stacks->stack[next]);
        if (strcmp(caller->library, helper->library) != 0)
            break;
        if (!caller->unnamed)
            return next;
    }
    return at;
}

static void add_callers(wp_neighbours *callers, struct wp_stacks *stacks,
                        const struct wp_measure *measure, const struct wp_part *part, uint32_t name,
                        size_t steps) {
    callers->count = 0;
    for (size_t i = 0; i < part->sample_count; i++) {
        size_t depth = wp_stacks_load(stacks, part->samples[i]);
        size_t at = wp_stacks_skip(stacks, depth, measure->wrapper);
        if (stacks->sites.items[stacks->stack[at]].name != name)
            continue;
        for (size_t step = 0; step < steps && at < depth; step++) {
            at = step_out(stacks, at, depth, measure->wrapper);
            at = pass_unnamed(stacks, at, depth, &stacks->names.items[name]);
        }
        if (at == depth)
            continue;
        const struct wp_name *caller = wp_site_name(stacks, stacks->stack[at]);
        int64_t value = wp_sample_values(stacks->profile, part->samples[i])[measure->column];
        if (!caller->is_group)
            stacks->failed |=
                !wp_vec_push(callers, (struct wp_neighbour){stacks->stack[at], value});
    }
    wp_neighbours_merge(callers, stacks);
}

void wp_helper_callers_find(struct wp_helper_callers *found, struct wp_stacks *stacks,
                            const struct wp_measure *measure, const struct wp_part *part,
                            uint32_t name, int64_t self) {
    const struct wp_name *helper = &stacks->names.items[name];
    wp_neighbours *callers = &found->list;
    *found = (struct wp_helper_callers){0};
    if (self <= 0 || (double)self < part->magnitude * MOST_OF_A_TABLE)
        return;
    for (size_t steps = 1;; steps++) {
        add_callers(callers, stacks, measure, part, name, steps);
        if (!callers->count)
            break;
        const struct wp_name *first = wp_site_name(stacks, callers->items->site);
        bool is_in_another_file = strcmp(first->library, helper->library) != 0;
        /* Above the program's own code is only what starts it, and its threads. */
        if (first->unnamed || *first->text == '[' ||
            (is_in_another_file && !strstr(helper->library, ".so")))
            break;
        bool is_shared =
            callers->count > 1 && (double)callers->items->value < (double)self * NEARLY_ALL;
        if (is_shared || is_in_another_file)
            return;
        if (found->between_count == WP_MOST_HELPERS_BETWEEN)
            break;
        found->between[found->between_count++] = callers->items->site;
    }
    callers->count = found->between_count = 0;
}
