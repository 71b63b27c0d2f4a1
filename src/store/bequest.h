/* What a forked child inherits from its parent's store. Signal-safe; errno is kept.
 *
 * A store is shared, and the parent goes on changing it. So just before a fork the parent lists its
 * blocks and ranges in private memory. The child enters them in its own store, with stacks from the
 * parent's.
 */
#pragma once

#include "store/layout.h"

/* A larger heap is thinned to this, which bounds what a fork costs. */
enum { WP_MOST_INHERITED_BLOCKS = 4096 };

struct wp_bequest;

/* NULL if there is nothing to inherit, or no memory. */
struct wp_bequest *wp_bequest_make(struct wp_store *store);

/* In the child. */
void wp_bequest_enter(struct wp_bequest *bequest, const struct wp_store *parent,
                      struct wp_store *store);

/* In both processes. */
void wp_bequest_free(struct wp_bequest *bequest);
