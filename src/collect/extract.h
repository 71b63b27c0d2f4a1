/* Makes one consumer's profile out of the tally. Ordinary code, under the collector's lock. */
#pragma once

#include "collect/tally.h"

/* How the tally stood at some moment. Zeroed, it is the start. */
struct wp_baseline {
    WP_VEC(int64_t) values;
    uint64_t time, figures[WP_FIGURES], events;
};

struct wp_cursor {
    struct wp_baseline passed, latest;
    bool has_latest;
};

struct wp_frame_editor {
    wick_frame_fn *callback; /* NULL for none */
    void *user;
};

/* The profile of `types` (with WP_READ_ flags) since the cursor, which may be NULL. NULL for lack
 * of memory. */
struct wp_profile *wp_extract(const struct wp_tally *tally, struct wp_cursor *cursor,
                              uint32_t types, const struct wp_frame_editor *editor);
