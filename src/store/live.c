#include "store/live.h"

#include "base/hash.h"

enum {
    FIRST_LEVEL_BUCKETS = 64,
    LAST_LEVEL_PROBES = 8, /* nothing comes after it, so it tries neighbouring buckets too */
    CROWDED_PERCENT = 40,
    TOP_RANK = 62,
};

/* The buckets that may hold one address, in order. */
struct probe {
    uint32_t hash, total, level_start, level_size, attempt;
};

WP_INLINE struct probe probe_for(const struct wp_store *store, uint64_t address) {
    return (struct probe){(uint32_t)wp_hash_word(0, wp_hash_word(0, address)),
                          store->extents.live_buckets, 0, FIRST_LEVEL_BUCKETS, 0};
}

WP_INLINE bool next_bucket(struct probe *probe, uint32_t *index) {
    uint32_t left = probe->total - probe->level_start;
    if (left >= probe->level_size * 3) {
        *index = probe->level_start + (uint32_t)((uint64_t)probe->hash * probe->level_size >> 32);
        probe->level_start += probe->level_size;
        probe->level_size *= 4;
        return true;
    }
    uint32_t position = (uint32_t)((uint64_t)probe->hash * left >> 32) + probe->attempt;
    *index = probe->level_start + (position < left ? position : position - left);
    return probe->attempt++ < LAST_LEVEL_PROBES;
}

uint8_t wp_live_rank(uint64_t bytes, uint64_t random) {
    /* floor(log2(bytes / u)) for u in (0, 1]: compare exponents, then mantissas. */
    int bytes_zeros = __builtin_clzll(bytes | 1), random_zeros = __builtin_clzll(random | 1);
    bool carry = (bytes | 1) << bytes_zeros >= (random | 1) << random_zeros;
    int rank = 63 - bytes_zeros + random_zeros + carry;
    return (uint8_t)WP_MIN(rank, (int)TOP_RANK);
}

static struct wp_live_bucket *touch_bucket(struct wp_store *store, uint32_t index) {
    struct wp_live_bucket *bucket = wp_live_bucket(store, &store->extents, index);
    if (bucket)
        return bucket;
    _Atomic uint8_t *written = (_Atomic uint8_t *)store + store->extents.live_map;
    size_t offset = index * sizeof *bucket;
    store->live_pages += !written[offset / WP_LIVE_PAGE];
    written[offset / WP_LIVE_PAGE] = 1;
    store->live_pages += !written[(offset + sizeof *bucket - 1) / WP_LIVE_PAGE];
    written[(offset + sizeof *bucket - 1) / WP_LIVE_PAGE] = 1;
    return wp_live_bucket(store, &store->extents, index);
}

bool wp_live_add(struct wp_store *store, uint64_t address, const struct wp_live_sample *sample) {
    if (sample->rank < store->live_floor)
        return false;
    struct probe probe = probe_for(store, address);
    for (uint32_t index; next_bucket(&probe, &index);) {
        struct wp_live_bucket *bucket = touch_bucket(store, index);
        for (unsigned slot = 0; slot < WP_LIVE_SLOTS; slot++) {
            uint64_t empty = 0;
            if (bucket->addresses[slot] ||
                !atomic_compare_exchange_strong(&bucket->addresses[slot], &empty, WP_LIVE_CLAIMED))
                continue;
            struct wp_live_block *block = &bucket->blocks[slot];
            atomic_store_explicit(&block->rank_and_bytes,
                                  (uint64_t)sample->rank << WP_LIVE_RANK_SHIFT | sample->bytes,
                                  memory_order_release);
            atomic_store_explicit(&block->objects, sample->objects, memory_order_release);
            atomic_store_explicit(&block->size, sample->size, memory_order_release);
            atomic_store_explicit(&block->counter, sample->counter, memory_order_release);
            store->live_count++;
            bucket->addresses[slot] = address;
            return true;
        }
    }
    store->dropped++;
    return false;
}

static bool release(struct wp_store *store, struct wp_live_bucket *bucket, unsigned slot,
                    uint64_t address) {
    if (!atomic_compare_exchange_strong(&bucket->addresses[slot], &address, 0))
        return false;
    store->live_count--;
    return true;
}

bool wp_live_remove(struct wp_store *store, uint64_t address, struct wp_live_sample *sample) {
    struct probe probe = probe_for(store, address);
    for (uint32_t index; next_bucket(&probe, &index);) {
        struct wp_live_bucket *bucket = wp_live_bucket(store, &store->extents, index);
        /* A block goes further only past a full bucket, and that one was written. */
        if (!bucket)
            break;
        for (unsigned slot = 0; slot < WP_LIVE_SLOTS; slot++) {
            if (bucket->addresses[slot] != address)
                continue;
            if (sample)
                wp_live_read(bucket, slot, sample);
            return release(store, bucket, slot, address);
        }
    }
    return false;
}

static uint32_t capacity(const struct wp_store *store) {
    return store->extents.live_buckets * WP_LIVE_SLOTS * CROWDED_PERCENT / 100;
}

bool wp_live_crowded(const struct wp_store *store) {
    return store->live_count > capacity(store);
}

/* Visits the blocks that rank below `floor`, after removing them if asked to. Counts the others by
 * rank in `kept`, unless it is NULL. */
static void sweep(struct wp_store *store, unsigned floor, bool remove, wp_live_visitor *visit,
                  void *context, uint32_t *kept) {
    for (uint32_t index = 0; store->live_count && index < store->extents.live_buckets; index++) {
        struct wp_live_bucket *bucket = wp_live_bucket(store, &store->extents, index);
        for (unsigned slot = 0; bucket && slot < WP_LIVE_SLOTS; slot++) {
            struct wp_live_sample sample;
            uint64_t address = wp_live_read(bucket, slot, &sample);
            if (!address)
                continue;
            if (sample.rank >= floor && kept)
                kept[WP_MIN(sample.rank, (uint8_t)TOP_RANK)]++;
            else if (sample.rank < floor && (!remove || release(store, bucket, slot, address)))
                visit(address, context);
        }
    }
}

void wp_live_thin(struct wp_store *store, wp_live_visitor *removed, void *context) {
    uint32_t ranks[TOP_RANK + 1] = {0}, kept = 0, floor = TOP_RANK;
    sweep(store, 0, false, removed, context, ranks);
    for (; floor > store->live_floor; floor--) {
        kept += ranks[floor];
        if (kept + ranks[floor - 1] > capacity(store) / 4 * 3)
            break;
    }
    store->live_floor = floor;
    sweep(store, floor, true, removed, context, NULL);
}

void wp_live_clear(struct wp_store *store, wp_live_visitor *removed, void *context) {
    sweep(store, TOP_RANK + 1, true, removed, context, NULL);
    store->live_floor = 0;
}

void wp_live_each(struct wp_store *store, wp_live_visitor *visit, void *context) {
    sweep(store, TOP_RANK + 1, false, visit, context, NULL);
}
