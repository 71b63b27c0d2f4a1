#include "store/bequest.h"

#include "base/pages.h"
#include "store/live.h"
#include "store/ranges.h"
#include "store/transplant.h"

struct block {
    uint64_t address;
    struct wp_live_sample sample;
};

struct wp_bequest {
    size_t size;
    uint32_t count, floor, range_count;
    bool lacks_ranges;
    struct block blocks[WP_MOST_INHERITED_BLOCKS];
    struct wp_transplant transplant; /* only the child touches it */
    struct wp_mapped_range ranges[];
};

static void raise_floor(struct wp_bequest *bequest) {
    uint32_t kept = 0;
    bequest->floor++;
    for (uint32_t i = 0; i < bequest->count; i++)
        if (bequest->blocks[i].sample.rank >= bequest->floor)
            bequest->blocks[kept++] = bequest->blocks[i];
    bequest->count = kept;
}

static void list_blocks(struct wp_bequest *bequest, const struct wp_store *store) {
    bequest->floor = store->live_floor;
    const struct wp_live_bucket *bucket;
    for (uint32_t index = 0; (bucket = wp_live_next_bucket(store, &store->extents, &index));
         index++) {
        for (unsigned slot = 0; slot < WP_LIVE_SLOTS; slot++) {
            struct block block;
            block.address = wp_live_read(bucket, slot, &block.sample);
            /* What has no birth is jemalloc's, which tells the child itself. */
            if (!block.address || wp_live_is_freed(block.address) || !block.sample.born)
                continue;
            while (bequest->count == WP_MOST_INHERITED_BLOCKS)
                raise_floor(bequest);
            if (block.sample.rank >= bequest->floor)
                bequest->blocks[bequest->count++] = block;
        }
    }
}

/* Copies the host's ranges unless `to` is NULL, and counts them. The child notes ours itself. */
static uint32_t list_ranges(struct wp_ranges ranges, struct wp_mapped_range *to, uint32_t most) {
    enum { MOST_ATTEMPTS = 8 };
    /* Another thread may be stopped in mid-change, so the last attempt has to do. */
    for (int attempt = 1;; attempt++) {
        uint32_t changes = ranges.table->changes, count = 0;
        for (uint32_t i = 0; i < ranges.table->count && count < most; i++) {
            struct wp_mapped_range range = ranges.items[i];
            if (to)
                to[count] = range;
            count += range.owner != WP_OWNER_WICKPROF;
        }
        atomic_thread_fence(memory_order_acquire);
        if ((!(changes & 1) && changes == ranges.table->changes) || attempt == MOST_ATTEMPTS)
            return count;
    }
}

struct wp_bequest *wp_bequest_make(struct wp_store *store) {
    enum { ROOM_FOR_NEW_RANGES = 64 };
    struct wp_ranges ranges = wp_store_ranges(store);
    uint32_t range_count = list_ranges(ranges, NULL, ranges.capacity);
    bool has_blocks = (store->types_running & WP_LIVE_TABLE_TYPES) && store->live_count;
    if (!has_blocks && !range_count)
        return NULL;
    range_count += ROOM_FOR_NEW_RANGES;
    size_t size = sizeof(struct wp_bequest) + range_count * sizeof(struct wp_mapped_range);
    struct wp_bequest *bequest = wp_pages_unlisted(size);
    if (!bequest)
        return NULL;
    bequest->size = size;
    bequest->range_count = list_ranges(ranges, bequest->ranges, range_count);
    bequest->lacks_ranges = ranges.table->is_short;
    if (has_blocks)
        list_blocks(bequest, store);
    return bequest;
}

void wp_bequest_enter(struct wp_bequest *bequest, const struct wp_store *parent,
                      struct wp_store *store) {
    wp_transplant_begin(&bequest->transplant, parent, store);
    store->inherits = bequest->count != 0;
    for (uint32_t i = 0; i < bequest->count; i++) {
        struct wp_live_sample sample = bequest->blocks[i].sample;
        sample.counter = wp_transplant_counter(&bequest->transplant, sample.counter);
        sample.floor = WP_MAX(sample.floor, (uint8_t)bequest->floor);
        sample.is_inherited = true;
        wp_live_add(store, bequest->blocks[i].address, &sample);
    }
    store->range_table.is_short = bequest->lacks_ranges;
    for (uint32_t i = 0; i < bequest->range_count; i++) {
        struct wp_mapped_range range = bequest->ranges[i];
        if (range.owner != WP_OWNER_ALLOCATOR)
            range.owner = wp_transplant_counter(&bequest->transplant, range.owner);
        wp_ranges_set(wp_store_ranges(store), range);
    }
}

void wp_bequest_free(struct wp_bequest *bequest) {
    if (bequest)
        wp_pages_free(bequest, bequest->size);
}
