/* One column of a wp_diff, added up by function on both sides. Ordinary code. */
#pragma once

#include "options/options.h"
#include "reader/analysis/diff_join.h"
#include "reader/analysis/function_totals.h"
#include "reader/analysis/margins.h"

struct wp_changed {
    uint32_t site;
    struct wp_pair self, total;
};

struct wp_changes {
    const struct wp_diff *diff;
    const struct wp_options *options;
    struct wp_stacks stacks;

    /* Set by wp_changes_choose. */
    struct wp_measure measure;
    struct wp_label_groups parts;
    double scale;
    bool normalizes;
    bool has_errors; /* both sides know theirs */
    bool per_second; /* the diff is, and this is no gauge: before is scaled to after's length */

    /* Set by wp_changes_split and wp_changes_tally. */
    struct wp_part before, after;
    struct wp_pair whole;
    struct wp_chance chance;
    WP_VEC(struct wp_changed)
    rows; /* the largest change first, and those within their margin last */

    struct wp_function_totals tally;
    uint32_t *row_of_name;
};

/* As wp_stacks_begin and wp_stacks_end. */
bool wp_changes_begin(struct wp_changes *changes, const struct wp_diff *diff,
                      const struct wp_options *options);
int wp_changes_end(struct wp_changes *changes, const struct wp_buffer *out, struct wp_error *error);

/* Turns to a column, divided by `key` as in wp_label_groups_divide. Returns how many parts there
 * are to split: at least one, which may be empty. */
size_t wp_changes_choose(struct wp_changes *changes, size_t column, const char *key);
/* Scales the column before to its total after, as the `normalize` option does. */
void wp_changes_normalize(struct wp_changes *changes);
void wp_changes_split(struct wp_changes *changes, size_t part);
/* Splits, and fills the rows. */
void wp_changes_tally(struct wp_changes *changes, size_t part, enum wp_sort sort);

/* Sets the margin of a figure of the part that was split last; 0 if its error is unknown. */
void wp_changes_set_margin(const struct wp_changes *changes, struct wp_pair *pair);

/* An amount of the column: "1.25 s", or per second "20.8 ms/s". */
struct wp_figure wp_changes_figure(const struct wp_changes *changes, double value, bool is_signed);
