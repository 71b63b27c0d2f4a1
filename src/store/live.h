/* The sampled blocks that are still allocated. Signal-safe and re-entrant.
 *
 * The buckets form levels, each four times the last. A block goes in the first level whose bucket
 * for it has room, so memory is touched as the table fills, a removal leaves no tombstone, and a
 * search reads one cache line a level however many frees came before. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "store/layout.h"

struct wp_live_sample {
    uint64_t bytes; /* what the block stands for */
    uint32_t objects;
    wp_handle counter;
    uint8_t rank;
    uint32_t size; /* its own, up to UINT32_MAX; 0 if the entry is no single block */
};

/* The rank for a block that stands for `bytes`, from a uniform random number. */
uint8_t wp_live_rank(uint64_t bytes, uint64_t random);

/* False when the block is not kept: it ranks below the floor, or found no room and was counted as
 * dropped. `address` must not be in the table. */
bool wp_live_add(struct wp_store *store, uint64_t address, const struct wp_live_sample *sample);

/* False when the address is not in the table. `sample` may be NULL. */
bool wp_live_remove(struct wp_store *store, uint64_t address, struct wp_live_sample *sample);

/* Whether the table is full enough for wp_live_thin. */
bool wp_live_crowded(const struct wp_store *store);

typedef void wp_live_visitor(uint64_t address, void *context);

/* Raises the floor until the table is no longer crowded, and calls `removed` for each block that
 * goes. One thread at a time. */
void wp_live_thin(struct wp_store *store, wp_live_visitor *removed, void *context);

/* Removes every block, likewise, and lowers the floor again. */
void wp_live_clear(struct wp_store *store, wp_live_visitor *removed, void *context);

void wp_live_each(struct wp_store *store, wp_live_visitor *visit, void *context);

/* Bucket `index`, or NULL if it was never written: reading it would make it resident. */
WP_INLINE struct wp_live_bucket *
wp_live_bucket(const void *store, const struct wp_store_extents *extents, uint32_t index) {
    const _Atomic uint8_t *written = (const _Atomic uint8_t *)store + extents->live_map;
    uint32_t offset = index * (uint32_t)sizeof(struct wp_live_bucket);
    if (!written[offset / WP_LIVE_PAGE] ||
        !written[(offset + sizeof(struct wp_live_bucket) - 1) / WP_LIVE_PAGE])
        return NULL;
    return (struct wp_live_bucket *)((char *)store + extents->live + offset);
}

/* Reads a slot, and returns its address or 0 when it is empty or changed meanwhile. */
WP_INLINE uint64_t wp_live_read(const struct wp_live_bucket *bucket, unsigned slot,
                                struct wp_live_sample *sample) {
    uint64_t address = bucket->addresses[slot];
    if (address <= WP_LIVE_CLAIMED)
        return 0;
    const struct wp_live_block *block = &bucket->blocks[slot];
    uint64_t rank_and_bytes = block->rank_and_bytes;
    *sample = (struct wp_live_sample){rank_and_bytes & ((UINT64_C(1) << WP_LIVE_RANK_SHIFT) - 1),
                                      block->objects, block->counter,
                                      (uint8_t)(rank_and_bytes >> WP_LIVE_RANK_SHIFT), block->size};
    return bucket->addresses[slot] == address ? address : 0;
}
