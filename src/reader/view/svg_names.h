/* The names of a flame graph, each made once however many frames have it. Ordinary code. */
#pragma once

#include "reader/view/flame.h"

/* Set the first, and zero the rest. */
struct wp_svg_names {
    const struct wp_flame *flame;
    struct wp_buffer texts;
    size_t *starts; /* by name, 1 + its position in `texts` */
};

/* What stands in a frame for a node's name: the name itself, unless it is very long. The text lasts
 * until the next call. */
const char *wp_svg_name(struct wp_svg_names *names, uint32_t node);
void wp_svg_names_free(struct wp_svg_names *names);

/* Appends, as the text of an element, the JSON that web/flame_frames.js searches: whole names, and
 * the tree with frames that are too narrow to draw. */
void wp_put_svg_tree(struct wp_buffer *out, const struct wp_flame *flame);

/* The script gets positions as whole numbers, in this many parts of the graph's width. */
#define WP_SVG_PARTS 1e12
