/* From 64-bit ids in a file to positions in a profile. Quickest for the usual ids 1..N.
 * Ordinary code. A zeroed map is empty. */
#pragma once

#include <stdlib.h>

#include "base/hash.h"
#include "base/index.h"
#include "base/vec.h"

struct wp_id_entry {
    uint64_t id;
    uint32_t position;
};

struct wp_id_map {
    WP_VEC(struct wp_id_entry) entries;
    struct wp_index out_of_order;
};

/* 0 when the id was never added. */
WP_INLINE uint32_t wp_id_map_find(const struct wp_id_map *map, uint64_t id) {
    const struct wp_id_entry *entries = map->entries.items;
    if (id - 1 < map->entries.count && entries[id - 1].id == id)
        return entries[id - 1].position;
    struct wp_index_search search = wp_index_search(&map->out_of_order, wp_hash_word(0, id));
    for (uint32_t entry; entries && (entry = wp_index_next(&search));)
        if (entries[entry - 1].id == id)
            return entries[entry - 1].position;
    return 0;
}

/* False when memory ran out. */
WP_INLINE bool wp_id_map_add(struct wp_id_map *map, uint64_t id, uint32_t position) {
    return wp_vec_push(&map->entries, (struct wp_id_entry){id, position}) &&
           (id == map->entries.count ||
            wp_index_add(&map->out_of_order, wp_hash_word(0, id), (uint32_t)map->entries.count));
}

WP_INLINE void wp_id_map_free(struct wp_id_map *map) {
    free(map->entries.items);
    wp_index_free(&map->out_of_order);
}
