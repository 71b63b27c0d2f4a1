/* Every column added up by process, thread, library or label. Ordinary code. */
#pragma once

#include "reader/analysis/function_totals.h"

#define WP_BY_LIBRARY "library"

struct wp_ranked_value {
    int64_t value;
    /* A gauge is that of the running processes. With none, it is the largest that one had at its
     * end, since those did not exist at the same time. Nor did the peaks of those that run. */
    bool is_of_ended;
};

struct wp_ranked {
    const char *name; /* "" for the samples with no such label */
    size_t processes;
    const char *pid;                /* of one of them */
    struct wp_ranked_value *values; /* by column */
};

struct wp_ranked_list {
    WP_VEC(struct wp_ranked) rows; /* the largest in `column` first */
    size_t column;
    double wholes[WP_MAX_COLUMNS];       /* without the gauges of ended processes */
    double ended_wholes[WP_MAX_COLUMNS]; /* where a column is all of one such process, else 0 */

    struct wp_profile *texts; /* a row's name is at its position before the sort */
    WP_VEC(struct wp_ranked_value) values;
};

/* `key` is WP_BY_LIBRARY, or as for wp_label_groups_divide. A library has the cost of its own code,
 * or with WP_SORT_TOTAL of every stack that it is in. */
void wp_rank_by(struct wp_ranked_list *list, struct wp_stacks *stacks, const char *key,
                enum wp_sort sort);
void wp_ranked_list_free(struct wp_ranked_list *list);

/* Whether the key means libraries, which it does unless a label has that name. */
bool wp_key_is_library(const struct wp_profile *profile, const char *key);
