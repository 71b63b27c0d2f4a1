/* A hash index over items that live elsewhere, usually in a WP_VEC. Ordinary code.
 *
 * It maps a hash to the nonzero ids that were added under it; the caller compares the items:
 *
 *     struct wp_index_search search = wp_index_search(&index, hash);
 *     for (uint32_t id; (id = wp_index_next(&search));)
 *         if (same(&items[id], wanted))
 *             return id;
 *     wp_index_add(&index, hash, new_id);
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

/* A zeroed index is empty. */
struct wp_index {
    struct wp_index_slot {
        uint32_t hash, id;
    } * slots;
    size_t mask, count;
};

struct wp_index_search {
    const struct wp_index *index;
    uint32_t hash;
    size_t position;
};

WP_INLINE struct wp_index_search wp_index_search(const struct wp_index *index, uint64_t hash) {
    return (struct wp_index_search){index, (uint32_t)hash, (uint32_t)hash};
}

/* The next candidate, or 0. */
WP_INLINE uint32_t wp_index_next(struct wp_index_search *search) {
    const struct wp_index *index = search->index;
    if (!index->slots)
        return 0;
    for (;;) {
        struct wp_index_slot slot = index->slots[search->position++ & index->mask];
        if (!slot.id || slot.hash == search->hash)
            return slot.id;
    }
}

/* False when memory ran out. */
bool wp_index_add(struct wp_index *index, uint64_t hash, uint32_t id);
void wp_index_free(struct wp_index *index);
