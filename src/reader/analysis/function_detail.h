/* One function in one column: its figures by line, its callers and what it calls. Ordinary code. */
#pragma once

#include "reader/analysis/label_groups.h"

struct wp_line_cost {
    uint32_t file; /* a string of the profile; 0 if unknown */
    int32_t line;  /* 0 if unknown */
    int64_t self, total;
};

struct wp_neighbour {
    uint32_t site; /* a caller's costliest line that makes the call; a callee's own costliest */
    int64_t value;
};

typedef WP_VEC(struct wp_neighbour) wp_neighbours;

struct wp_function_detail {
    int64_t self, total;
    WP_VEC(struct wp_line_cost) lines; /* by file, then by line */
    wp_neighbours callers, callees;    /* the largest first; not the function itself */
};

/* The function and each line, caller and callee count once in a stack, however often they recur.
 * Self is as in wp_function_totals_add_up, except that a wrapper that is asked for keeps its own.
 * It takes one pass over the part's samples. */
void wp_function_detail_find(struct wp_function_detail *detail, struct wp_stacks *stacks,
                             const struct wp_measure *measure, const struct wp_part *part,
                             uint32_t name);
void wp_function_detail_free(struct wp_function_detail *detail);

/* Leaves one entry for each function, with its costliest site, and puts the largest first. */
void wp_neighbours_merge(wp_neighbours *list, const struct wp_stacks *stacks);
