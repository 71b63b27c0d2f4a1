/* One column added up by function. Ordinary code. */
#pragma once

#include "reader/analysis/label_groups.h"

/* The words of the `sort` option. */
enum wp_sort { WP_SORT_SELF, WP_SORT_TOTAL };

struct wp_row {
    uint32_t name;
    uint32_t site; /* its costliest line: by self, or by total if it has no self */
    int64_t self, total;
    double self_variance, total_variance;
    int64_t count; /* self in the measure's count_column */
};

/* A zeroed one is ready. It may be reused with the same stacks, at a cost that depends only on the
 * part's samples. */
struct wp_function_totals {
    WP_VEC(struct wp_row) rows;
    int64_t count;

    struct wp_function_totals_name *names;
    struct wp_function_totals_site *sites;
    WP_VEC(uint32_t) used_sites;
};

/* Fills tally->rows, sorted. Self goes to the first frame that is not one of the measure's
 * wrappers, and a function counts once in a stack however often it recurs. */
void wp_function_totals_add_up(struct wp_function_totals *tally, struct wp_stacks *stacks,
                               const struct wp_measure *measure, const struct wp_part *part,
                               enum wp_sort sort);
void wp_function_totals_free(struct wp_function_totals *tally);

struct wp_ranking {
    const struct wp_stacks *stacks;
    enum wp_sort sort;
};

/* The order of the rows of two sites, from their orders by self and by total. Names break ties. */
int wp_rank(const struct wp_ranking *ranking, int by_self, int by_total, uint32_t a, uint32_t b);
