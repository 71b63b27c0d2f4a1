/* Downloads by build id, from the servers in DEBUGINFOD_URLS and no others. Ordinary code.
 *
 * A download runs on a thread of its own, so a caller waits only for as long as it likes: until
 * nothing has arrived for `patience` nanoseconds. Each file is asked for once. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum wp_fetch { WP_FETCH_BINARY, WP_FETCH_DEBUG };

/* Whether downloads are asked for and possible. It loads the library, the first time. */
bool wp_debuginfod_load(void);

/* Appends the path of the file in the user's cache, or returns false. Does nothing unless
 * DEBUGINFOD_URLS is set. `name` is for the message that says what is being waited for. */
bool wp_debuginfod_fetch(enum wp_fetch what, const char *build_id, const char *name,
                         uint64_t patience, struct wp_buffer *path);

/* Waits for the downloads that are under way. Returns a number that grows whenever a file that was
 * not to be had may be worth asking for again. */
uint32_t wp_debuginfod_settle(uint64_t patience);
