/* What `wickprof top` shows of a recording, and what its keys do; not the terminal. Ordinary
 * code. */
#pragma once

#include "base/options.h"
#include "pprof/source.h"
#include "view/page.h"

enum { WP_KEY_LEFT = 256, WP_KEY_RIGHT };

struct wp_live {
    struct wp_source *source;
    struct wp_options *options; /* keys change `sort` */
    uint32_t types;             /* those asked for */

    struct wp_cursor *since_update, *since_reset;
    struct wp_profile *latest;   /* what the cursor in use last gave */
    struct wp_profile *baseline; /* the live heap at the last reset */
    size_t view;
    bool accumulates, paused;
};

/* Starts the first window. wp_live_end is called whatever happens. */
int wp_live_begin(struct wp_live *live, struct wp_source *source, struct wp_options *options,
                  struct wp_error *error);
void wp_live_end(struct wp_live *live);

/* Reads the source, unless paused. A failure leaves the last reading in place. */
int wp_live_update(struct wp_live *live, struct wp_error *error);

/* Acts on a character or a WP_KEY_. */
int wp_live_press(struct wp_live *live, int key, struct wp_error *error);

/* Appends a screenful. `heading` names the process; `keys` adds the menu of views and keys. */
int wp_live_draw(struct wp_live *live, const struct wp_screen *screen, const char *heading,
                 bool keys, struct wp_buffer *out, struct wp_error *error);
