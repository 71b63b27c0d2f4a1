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

static int64_t level_of(uint64_t weight) {
    return weight & WP_LIVE_IN_LEVEL
               ? (int64_t)wp_live_weight(weight & WP_LIVE_BYTES, weight >> WP_LIVE_FLOOR_SHIFT & 63)
               : 0;
}

static void reach(struct wp_store *store, int64_t level) {
    for (int64_t peak = store->live_peak; level > peak && store->follows_peak;)
        if (atomic_compare_exchange_weak(&store->live_peak, &peak, level))
            return;
}

/* The thread that raised the level may not have raised the peak yet, so this one does it first. */
static void fall(struct wp_store *store, int64_t by) {
    int64_t level = store->live_level;
    do
        reach(store, level);
    while (!atomic_compare_exchange_weak(&store->live_level, &level, level - by));
}

static void rise(struct wp_store *store, int64_t by) {
    reach(store, atomic_fetch_add(&store->live_level, by) + by);
}

void wp_live_follow_peak(struct wp_store *store, bool follows) {
    store->follows_peak = follows;
    /* Only changes of the level matter, so it may be lifted above the old peak. */
    if (follows)
        rise(store, WP_MAX(store->live_peak + 1 - store->live_level, 0));
}

static bool claim(struct wp_store *store, _Atomic uint64_t *slot) {
    uint64_t held = *slot;
    if ((held && !wp_live_is_outgrown(held, store->live_peak)) ||
        !atomic_compare_exchange_strong(slot, &held, WP_LIVE_CLAIMED))
        return false;
    if (held)
        store->freed_count--;
    return true;
}

bool wp_live_add(struct wp_store *store, uint64_t address, const struct wp_live_sample *sample) {
    uint64_t floor = WP_MAX(store->live_floor, (uint32_t)sample->floor);
    if (sample->rank < floor)
        return false;
    uint64_t weight = WP_LIVE_IN_LEVEL | (sample->is_inherited ? WP_LIVE_INHERITED : 0) |
                      (uint64_t)sample->rank << WP_LIVE_RANK_SHIFT | floor << WP_LIVE_FLOOR_SHIFT |
                      WP_MIN(sample->bytes, WP_LIVE_BYTES);
    struct probe probe = probe_for(store, address);
    for (uint32_t index; next_bucket(&probe, &index);) {
        struct wp_live_bucket *bucket = touch_bucket(store, index);
        for (unsigned slot = 0; slot < WP_LIVE_SLOTS; slot++) {
            if (!claim(store, &bucket->addresses[slot]))
                continue;
            struct wp_live_block *block = &bucket->blocks[slot];
            atomic_store_explicit(&block->weight, weight, memory_order_release);
            atomic_store_explicit(&block->objects, sample->objects, memory_order_release);
            atomic_store_explicit(&block->size, sample->size, memory_order_release);
            atomic_store_explicit(&block->counter, sample->counter, memory_order_release);
            atomic_store_explicit(&block->born, sample->born, memory_order_release);
            atomic_store_explicit(&block->peak_before, (uint64_t)store->live_peak,
                                  memory_order_release);
            store->live_count++;
            bucket->addresses[slot] = address;
            rise(store, level_of(weight));
            return true;
        }
    }
    store->dropped++;
    return false;
}

/* What the block has in the level. Of two threads that race for it, one gets 0. */
static int64_t take_out_of_level(struct wp_live_block *block) {
    return level_of(atomic_fetch_and(&block->weight, ~WP_LIVE_IN_LEVEL));
}

static bool release(struct wp_store *store, struct wp_live_bucket *bucket, unsigned slot,
                    uint64_t address, uint64_t successor) {
    if (!atomic_compare_exchange_strong(&bucket->addresses[slot], &address, successor))
        return false;
    if (successor)
        store->freed_count++;
    --*(wp_live_is_freed(address) ? &store->freed_count : &store->live_count);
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
            fall(store, take_out_of_level(&bucket->blocks[slot]));
            int64_t peak = store->live_peak;
            bool is_in_peak = (int64_t)bucket->blocks[slot].peak_before < peak;
            return release(store, bucket, slot, address,
                           is_in_peak ? WP_LIVE_FREED | (uint64_t)peak : 0);
        }
    }
    return false;
}

static uint32_t capacity(const struct wp_store *store) {
    return store->extents.live_buckets * WP_LIVE_SLOTS * CROWDED_PERCENT / 100;
}

bool wp_live_crowded(const struct wp_store *store) {
    return store->live_count + store->freed_count > capacity(store);
}

/* Gives a block that stays the weight of those that go. */
static void lift(struct wp_store *store, struct wp_live_block *block, uint64_t floor) {
    uint64_t weight = block->weight;
    uint64_t lifted =
        (weight & ~(UINT64_C(63) << WP_LIVE_FLOOR_SHIFT)) | floor << WP_LIVE_FLOOR_SHIFT;
    if (lifted > weight && atomic_compare_exchange_strong(&block->weight, &weight, lifted))
        store->live_level += level_of(lifted) - level_of(weight);
}

/* Removes the blocks that rank below `floor`, and those of an earlier peak, and calls `removed` for
 * the live ones. Counts the others by rank in `kept`, unless it is NULL. */
static void sweep(struct wp_store *store, unsigned floor, wp_live_visitor *removed, void *context,
                  uint32_t *kept) {
    struct wp_live_bucket *bucket;
    for (uint32_t index = 0; (bucket = wp_live_next_bucket(store, &store->extents, &index));
         index++) {
        for (unsigned slot = 0; slot < WP_LIVE_SLOTS; slot++) {
            struct wp_live_sample sample;
            uint64_t address = wp_live_read(bucket, slot, &sample);
            if (!address)
                continue;
            if (sample.rank >= floor && !wp_live_is_outgrown(address, store->live_peak)) {
                lift(store, &bucket->blocks[slot], floor);
                if (kept)
                    kept[WP_MIN(sample.rank, (uint8_t)TOP_RANK)]++;
            } else if (wp_live_is_freed(address)) {
                release(store, bucket, slot, address, 0);
            } else {
                store->live_level -= take_out_of_level(&bucket->blocks[slot]);
                if (release(store, bucket, slot, address, 0))
                    removed(address, context);
            }
        }
    }
}

void wp_live_thin(struct wp_store *store, wp_live_visitor *removed, void *context) {
    uint32_t ranks[TOP_RANK + 1] = {0}, kept = 0, floor = TOP_RANK;
    sweep(store, 0, removed, context, ranks);
    for (; floor > store->live_floor; floor--) {
        kept += ranks[floor];
        if (kept + ranks[floor - 1] > capacity(store) / 4 * 3)
            break;
    }
    store->live_floor = floor;
    sweep(store, floor, removed, context, NULL);
}

void wp_live_clear(struct wp_store *store, wp_live_visitor *removed, void *context) {
    if (store->live_count || store->freed_count) /* or the sweep would fault pages in for nothing */
        sweep(store, TOP_RANK + 1, removed, context, NULL);
    store->live_floor = 0;
}

void wp_live_each(struct wp_store *store, wp_live_visitor *visit, void *context) {
    struct wp_live_bucket *bucket;
    for (uint32_t index = 0; (bucket = wp_live_next_bucket(store, &store->extents, &index));
         index++) {
        for (unsigned slot = 0; slot < WP_LIVE_SLOTS; slot++) {
            uint64_t address = bucket->addresses[slot];
            if (address > WP_LIVE_CLAIMED && !wp_live_is_freed(address))
                visit(address, context);
        }
    }
}
