/* The layout of a flame graph, and its SVG. Ordinary code. */
#pragma once

#include "options/options.h"
#include "reader/analysis/call_tree.h"
#include "reader/analysis/label_groups.h"

/* More frames than this, and the narrowest are left out. So are those deeper than this. */
enum { WP_FLAME_MAX_FRAMES = 20000, WP_FLAME_MAX_DEPTH = 1100 };

struct wp_box {
    double x, width; /* in the measure's units, from the left edge */
    double before, value;
    double before_variance, variance, margin; /* in a comparison; the caller sets the last */
};

/* Set the first four members, and the rest to zero. */
struct wp_flame {
    struct wp_stacks *stacks;
    const struct wp_options *options;
    struct wp_measure measure;
    bool is_diff;

    struct wp_call_tree tree;
    WP_VEC(struct wp_box) boxes; /* by node */
    bool apart;                  /* the root's children are processes, not to be added up */
    bool has_negative;           /* such samples are left out */
    double narrowest, largest_change;
    uint32_t depth;
    bool pruned; /* by the limits, beyond what the options ask */
};

/* Lays out the profile's samples. */
void wp_flame_lay_out(struct wp_flame *flame);
/* Lays out a comparison. Each stack is as wide as the larger of its two values, so that code which
 * is gone shows too. `scale` multiplies the values before. */
void wp_flame_lay_out_diff(struct wp_flame *flame, const struct wp_part *before,
                           const struct wp_part *after, double scale);
void wp_flame_free(struct wp_flame *flame);

bool wp_flame_shows(const struct wp_flame *flame, uint32_t node);

/* `warnings` is as wp_put_warnings makes it, and may be added to. */
void wp_flame_write(const struct wp_flame *flame, struct wp_buffer *warnings,
                    struct wp_buffer *out);
