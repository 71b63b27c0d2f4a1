/* What `wickprof top` shows of a recording, and what its keys do; not the terminal. Ordinary
 * code. */
#pragma once

#include "options/options.h"
#include "pprof/source.h"
#include "reader/view/page.h"

enum { WP_KEY_LEFT = 256, WP_KEY_RIGHT };

struct wp_top {
    struct wp_source *source;
    struct wp_options *options; /* keys change `sort` */
    uint32_t types;             /* those asked for */

    struct wp_cursor *since_update, *since_reset;
    struct wp_profile *latest;   /* what the cursor in use last gave */
    struct wp_profile *baseline; /* the live heap at the last reset */
    size_t view;
    bool accumulates, paused;
};

/* Starts the first window. wp_top_end is called whatever happens. */
int wp_top_begin(struct wp_top *live, struct wp_source *source, struct wp_options *options,
                 struct wp_error *error);
void wp_top_end(struct wp_top *live);

/* Reads the source, unless paused. A failure leaves the last reading in place. */
int wp_top_update(struct wp_top *live, struct wp_error *error);

/* Acts on a character or a WP_KEY_. */
int wp_top_press(struct wp_top *live, int key, struct wp_error *error);

/* Appends a screenful. `heading` names the process; `keys` adds the menu of views and keys. */
int wp_top_draw(struct wp_top *live, const struct wp_screen *screen, const char *heading, bool keys,
                struct wp_buffer *out, struct wp_error *error);
