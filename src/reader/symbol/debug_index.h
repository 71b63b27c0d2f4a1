/* The ELF files in the user's debug folders, by build id, whatever they are called. Ordinary code.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "options/options.h"

/* A zeroed one is empty, and is filled when first asked. */
struct wp_debug_index {
    struct wp_buffer entries; /* a build id and a path in turn, each ended by a NUL */
    uint64_t made_at;
};

/* The path of the next file with this build id after `previous`, which is NULL at first; or NULL.
 * An item of `folders` may be a file too. Running out of memory sets `entries.failed`. */
const char *wp_debug_index_next(struct wp_debug_index *index, const struct wp_list *folders,
                                const char *build_id, const char *previous);
