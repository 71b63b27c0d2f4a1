/* Downloads by build id, from the servers in DEBUGINFOD_URLS and no others. Ordinary code. */
#pragma once

#include "base/buffer.h"

enum wp_fetch { WP_FETCH_BINARY, WP_FETCH_DEBUG };

/* Appends the path of the file in the user's cache, or returns false. Does nothing unless
 * DEBUGINFOD_URLS is set. `name` is for the message that says what is being waited for. */
bool wp_debuginfod_fetch(enum wp_fetch what, const char *build_id, const char *name,
                         struct wp_buffer *path);
