/* How `wickprof dump` and `top` get profiles from a collector. After WP_MESSAGE_VIEW the connection
 * stays, and each question gets one answer. Both ends are of one release. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { WP_VIEW_CURSORS = 4 };

enum wp_view_since {
    WP_VIEW_NO_CURSOR,
    WP_VIEW_FROM_START,
    WP_VIEW_FROM_SAME,  /* place as the cursor's last read */
    WP_VIEW_FROM_LATEST /* where that read ended */
};

struct wp_view_question {
    uint32_t types; /* as for a source's read */
    uint32_t cursor, since;
};

/* The first answers WP_MESSAGE_VIEW. A profile follows each later one, unless it has no types. */
struct wp_view_answer {
    char version[32];
    int32_t result;
    uint32_t symbols, types_ever, types_running;
    uint64_t size;
    struct wp_error error;
};

enum { WP_VIEW_MESSAGE_SIZE = 64 << 10 };
