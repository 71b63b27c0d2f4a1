/* The sampled blocks that are still allocated. Signal-safe and re-entrant.
 *
 * The buckets form levels, each four times the last. A block goes in the first level whose bucket
 * for it has room, so memory is touched as the table fills, a removal leaves no tombstone, and a
 * search reads one cache line a level however many frees came before.
 *
 * The table also holds the heap's peak. The store's level rises and falls with the blocks' weights,
 * and its peak is the highest level so far, so each peak is named by its height. A block is part of
 * the peak if that has risen since the block came. When such a block is freed it keeps its slot,
 * with the peak in place of its address, and a higher peak makes all those slots vacant at once. */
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
    uint8_t floor; /* the highest that it has come through */
    bool is_inherited;
    uint64_t born;       /* since the epoch, or 0 */
    int64_t peak_before; /* set by the table */
};

/* A block's packed weight, from the top: two flags, its rank, its floor, and its bytes. */
enum { WP_LIVE_RANK_SHIFT = 56, WP_LIVE_FLOOR_SHIFT = 50 };
#define WP_LIVE_IN_LEVEL (UINT64_C(1) << 63)
#define WP_LIVE_INHERITED (UINT64_C(1) << 62)
#define WP_LIVE_BYTES ((UINT64_C(1) << WP_LIVE_FLOOR_SHIFT) - 1)
/* Over the peak, in a freed block's slot. No address has these bits. */
#define WP_LIVE_FREED (UINT64_C(0x7ff) << 52)

WP_INLINE bool wp_live_is_freed(uint64_t address) {
    return address >> 52 == WP_LIVE_FREED >> 52;
}

/* Whether a higher peak has come since the block in this slot was freed. */
WP_INLINE bool wp_live_is_outgrown(uint64_t address, int64_t peak) {
    return wp_live_is_freed(address) && (int64_t)(address - WP_LIVE_FREED) < peak;
}

/* The bytes that it stands for, with those of the blocks that thinning took. */
WP_INLINE uint64_t wp_live_weight(uint64_t bytes, unsigned floor) {
    return floor ? WP_MAX(bytes, UINT64_C(1) << floor) : bytes;
}

/* The rank for a block that stands for `bytes`, from a uniform random number. */
uint8_t wp_live_rank(uint64_t bytes, uint64_t random);

/* False when the block is not kept: it ranks below the floor, or found no room and was counted as
 * dropped. `address` must not be in the table. */
bool wp_live_add(struct wp_store *store, uint64_t address, const struct wp_live_sample *sample);

/* False when the address is not in the table. `sample` may be NULL. */
bool wp_live_remove(struct wp_store *store, uint64_t address, struct wp_live_sample *sample);

/* Starts a new peak from what is live now, or freezes the one that there is. */
void wp_live_follow_peak(struct wp_store *store, bool follows);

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

/* The first written bucket from *index on, or NULL. */
WP_INLINE struct wp_live_bucket *
wp_live_next_bucket(const void *store, const struct wp_store_extents *extents, uint32_t *index) {
    const uint32_t size = sizeof(struct wp_live_bucket), end = extents->live_buckets * size;
    const _Atomic uint8_t *written = (const _Atomic uint8_t *)store + extents->live_map;
    while (*index < extents->live_buckets) {
        struct wp_live_bucket *bucket = wp_live_bucket(store, extents, *index);
        if (bucket)
            return bucket;
        uint32_t page = *index * size / WP_LIVE_PAGE + 1;
        while (page * WP_LIVE_PAGE < end &&
               !atomic_load_explicit(&written[page], memory_order_relaxed))
            page++;
        *index = (page * WP_LIVE_PAGE + size - 1) / size;
    }
    return NULL;
}

/* Reads a slot, and returns its address, which may be a freed block's. 0 when it is empty or
 * changed meanwhile. */
WP_INLINE uint64_t wp_live_read(const struct wp_live_bucket *bucket, unsigned slot,
                                struct wp_live_sample *sample) {
    uint64_t address = bucket->addresses[slot];
    if (address <= WP_LIVE_CLAIMED)
        return 0;
    const struct wp_live_block *block = &bucket->blocks[slot];
    uint64_t weight = block->weight;
    *sample = (struct wp_live_sample){.bytes = weight & WP_LIVE_BYTES,
                                      .objects = block->objects,
                                      .counter = block->counter,
                                      .rank = weight >> WP_LIVE_RANK_SHIFT & 63,
                                      .size = block->size,
                                      .floor = weight >> WP_LIVE_FLOOR_SHIFT & 63,
                                      .is_inherited = weight & WP_LIVE_INHERITED,
                                      .born = block->born,
                                      .peak_before = (int64_t)block->peak_before};
    return bucket->addresses[slot] == address ? address : 0;
}
