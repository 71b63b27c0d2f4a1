/* Makes one consumer's profile out of the totals. Ordinary code, under the collector's lock. */
#pragma once

#include "pprof/cursor.h"
#include "reader/collect/collector.h"
#include "reader/collect/totals.h"

struct wp_frame_editor {
    wick_frame_fn *callback; /* NULL for none */
    void *user;
};

/* The profile of `types` (with WP_READ_ flags) since the cursor, which may be NULL. NULL for lack
 * of memory. */
struct wp_profile *wp_delta_make(struct wp_totals *totals, struct wp_cursor *cursor, uint32_t types,
                                 const struct wp_frame_editor *editor,
                                 struct wp_process_choice choice);
