#include "store/snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/vec.h"
#include "store/entries.h"
#include "store/live.h"
#include "store/variance.h"

static uint64_t live_pages(const struct wp_store_extents *extents) {
    return ((uint64_t)extents->live_buckets * sizeof(struct wp_live_bucket) + WP_LIVE_PAGE - 1) /
           WP_LIVE_PAGE;
}

static bool extents_fit(const struct wp_store_extents *e, size_t size) {
    return e->size <= size && e->size <= WP_STORE_MAX_SIZE &&
           !((e->beats | e->ring | e->ranges | e->live) % 8) &&
           !((e->lasting_end | e->segment_size) % 8) && e->segment_count >= 2 &&
           e->segment_count <= WP_SEGMENTS && e->segment_size >= sizeof(struct wp_tries) &&
           e->lasting_end >= sizeof(struct wp_store) + sizeof(struct wp_tries) &&
           e->lasting_end + (uint64_t)(e->segment_count - 1) * e->segment_size <= e->beats &&
           e->beats + (uint64_t)e->beat_capacity * sizeof(struct wp_beat) <= e->ring &&
           e->ring + (uint64_t)e->ring_capacity * sizeof(struct wp_event) <= e->ranges &&
           e->ranges + (uint64_t)e->range_capacity * sizeof(struct wp_mapped_range) <=
               e->live_map &&
           e->live_map + live_pages(e) <= e->live &&
           e->live + live_pages(e) * WP_LIVE_PAGE <= e->size;
}

int wp_snapshot_open(struct wp_snapshot *snapshot, const void *region, size_t size,
                     struct wp_error *error) {
    const struct wp_store *store = region;
    if (size < sizeof *store || store->magic != WP_STORE_MAGIC)
        return wp_fail(error, EINVAL, "its memory holds no wickprof store");
    if (store->version != WP_STORE_VERSION)
        return wp_fail(error, EPROTO,
                       "it runs another release of libwickprof (store version %u, not %d); use "
                       "that release's wickprof command",
                       store->version, WP_STORE_VERSION);
    *snapshot = (struct wp_snapshot){store, store->extents};
    atomic_signal_fence(memory_order_seq_cst); /* check the copy, not the original again */
    if (!extents_fit(&snapshot->extents, size))
        return wp_fail(error, EINVAL, "its wickprof store is corrupt");
    return 0;
}

bool wp_snapshot_counter(const struct wp_snapshot *snapshot, wp_ref ref,
                         struct wp_snapshot_counter *counter) {
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(snapshot, ref, sizeof counter->key, sizeof(struct wp_counter), &entry))
        return false;
    memcpy(&counter->key, entry.key, sizeof counter->key);
    counter->key.group %= WP_GROUPS;
    counter->values[0] = ((const struct wp_counter *)entry.payload)->count;
    counter->values[1] = ((const struct wp_counter *)entry.payload)->amount;
    for (size_t i = 0; i < 2; i++)
        counter->variances[i] = ((const struct wp_counter *)entry.payload)->variances[i];
    return true;
}

bool wp_snapshot_each(const struct wp_snapshot *snapshot, uint32_t segment, enum wp_entry_kind kind,
                      void (*visit)(wp_ref ref, void *context), void *context) {
    enum { FETCHED_AHEAD = 16 };
    struct wp_segment_bounds bounds = wp_filled_bounds(snapshot, segment);
    if (bounds.end == bounds.start)
        return true;
    /* A bit for each possible entry: it ends cycles, and gives the order of the arena, which the
     * cache likes. An entry may hang below a younger one, so the walk is not limited to the part
     * that was in use when it began. */
    WP_VEC(uint64_t) seen = {0};
    WP_VEC(wp_ref) pending = {0};
    const struct wp_tries *tries = (const void *)((const char *)snapshot->store + bounds.tries);
    bool ok = true;
    for (size_t i = 0; ok && i < WP_TRIE_ROOTS; i++)
        ok = wp_vec_push(&pending, (wp_ref)tries->of[kind].roots[i]);
    /* Level by level, so that the entries to come can be fetched meanwhile. */
    for (size_t next = 0; ok && next < pending.count; next++) {
        if (next + FETCHED_AHEAD < pending.count)
            __builtin_prefetch((const char *)snapshot->store + pending.items[next + FETCHED_AHEAD]);
        wp_ref ref = pending.items[next];
        const struct wp_entry *entry =
            ref ? wp_entry_within(snapshot, ref, wp_filled_bounds(snapshot, segment)) : NULL;
        if (!entry)
            continue;
        size_t place = (ref - bounds.start) / 8, word = place / 64;
        uint64_t bit = UINT64_C(1) << (place % 64);
        ok = wp_vec_extend_to(&seen, word + 1) && wp_vec_reserve(&pending, 4);
        if (!ok || (seen.items[word] & bit))
            continue;
        seen.items[word] |= bit;
        for (size_t i = 0; i < WP_COUNT(entry->children); i++) {
            wp_ref child = entry->children[i];
            pending.items[pending.count] = child;
            pending.count += child != 0;
        }
    }
    for (size_t word = 0; ok && word < seen.count; word++)
        for (uint64_t bits = seen.items[word]; bits; bits &= bits - 1)
            visit(bounds.start + (wp_ref)(word * 64 + (size_t)__builtin_ctzll(bits)) * 8, context);
    free(seen.items);
    free(pending.items);
    return ok;
}

/* Thinning kept it with a chance of one in `scale`, which adds an error of its own. */
static struct wp_snapshot_block block_of(const struct wp_live_sample *sample, double scale,
                                         uint32_t rate) {
    struct wp_variances sampling = wp_heap_variances(sample->objects, sample->bytes, rate);
    struct wp_snapshot_block block = {.counter = sample->counter,
                                      .values = {sample->objects, (double)sample->bytes}};
    for (size_t i = 0; i < 2; i++) {
        block.variances[i] =
            scale * (wp_variance_in_units(i ? sampling.amount : sampling.count, i) +
                     (scale - 1) * block.values[i] * block.values[i]);
        block.values[i] *= scale;
    }
    return block;
}

static void each_block(const struct wp_snapshot *snapshot, bool with_freed, wp_block_visitor *visit,
                       void *context) {
    const struct wp_store *store = snapshot->store;
    if (!store->live_count && !(with_freed && store->freed_count))
        return;
    uint32_t floor = store->live_floor % 64, rate = store->heap_rate;
    const struct wp_live_bucket *bucket;
    for (uint32_t index = 0; (bucket = wp_live_next_bucket(store, &snapshot->extents, &index));
         index++) {
        for (unsigned slot = 0; slot < WP_LIVE_SLOTS; slot++) {
            struct wp_live_sample sample;
            uint64_t address = wp_live_read(bucket, slot, &sample);
            /* Anew for each, since a higher peak gives the slots of the last one away. */
            int64_t peak = store->live_peak;
            bool is_freed = wp_live_is_freed(address);
            if (!address || sample.rank < floor ||
                (is_freed && (!with_freed || wp_live_is_outgrown(address, peak))))
                continue;
            uint64_t bytes = sample.bytes | 1; /* as wp_live_rank sees it */
            uint64_t weight = wp_live_weight(bytes, WP_MAX(floor, (uint32_t)sample.floor));
            struct wp_snapshot_block block =
                block_of(&sample, (double)weight / (double)bytes, rate);
            block.address = is_freed ? 0 : address;
            block.size = sample.size == UINT32_MAX ? sample.bytes : sample.size;
            block.born = sample.born;
            block.is_inherited = sample.is_inherited;
            block.is_in_peak = sample.peak_before < peak;
            visit(&block, context);
        }
    }
}

void wp_snapshot_each_live(const struct wp_snapshot *snapshot, wp_block_visitor *visit,
                           void *context) {
    each_block(snapshot, false, visit, context);
}

void wp_snapshot_each_block(const struct wp_snapshot *snapshot, wp_block_visitor *visit,
                            void *context) {
    each_block(snapshot, true, visit, context);
}

static int by_start(const void *left, const void *right) {
    const struct wp_mapped_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

struct wp_mapped_range *wp_snapshot_ranges(const struct wp_snapshot *snapshot, size_t *count) {
    enum { MOST_ATTEMPTS = 8 };
    const struct wp_range_table *table = &snapshot->store->range_table;
    struct wp_mapped_range *ranges = NULL;
    size_t copied = 0;
    /* A process may be stopped in mid-change, so the last attempt has to do. */
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        uint32_t changes = table->changes;
        copied = WP_MIN(table->count, snapshot->extents.range_capacity);
        free(ranges);
        if (!(ranges = calloc(copied + 1, sizeof *ranges)))
            return NULL;
        memcpy(ranges, (const char *)snapshot->store + snapshot->extents.ranges,
               copied * sizeof *ranges);
        atomic_thread_fence(memory_order_acquire);
        if (!(changes & 1) && changes == table->changes)
            break;
    }
    qsort(ranges, copied, sizeof *ranges, by_start);
    *count = 0;
    for (size_t i = 0; i < copied; i++)
        if (ranges[i].start < ranges[i].end &&
            (!*count || ranges[*count - 1].end <= ranges[i].start))
            ranges[(*count)++] = ranges[i];
    return ranges;
}

bool wp_snapshot_beat(const struct wp_snapshot *snapshot, uint64_t position,
                      struct wp_snapshot_beat *beat) {
    if (!snapshot->extents.beat_capacity)
        return false;
    const struct wp_beat *stored =
        (const struct wp_beat *)((const char *)snapshot->store + snapshot->extents.beats) +
        position % snapshot->extents.beat_capacity;
    if (stored->sequence != (uint32_t)position + 1)
        return false;
    *beat = (struct wp_snapshot_beat){stored->counter,
                                      {stored->count, stored->amount},
                                      stored->until,
                                      (uint64_t)stored->length * WP_BEAT_UNIT};
    return stored->sequence == (uint32_t)position + 1;
}

bool wp_snapshot_event(const struct wp_snapshot *snapshot, uint64_t position,
                       struct wp_snapshot_event *event) {
    if (!snapshot->extents.ring_capacity)
        return false;
    const struct wp_event *stored =
        (const struct wp_event *)((const char *)snapshot->store + snapshot->extents.ring) +
        position % snapshot->extents.ring_capacity;
    if (stored->sequence != position + 1)
        return false;
    *event = (struct wp_snapshot_event){stored->counter, stored->count,
                                        stored->amount,  stored->time,
                                        stored->span,    {stored->trace[0], stored->trace[1]}};
    return stored->sequence == position + 1;
}

static int mirror_segment(const struct wp_snapshot *snapshot, uint32_t segment,
                          int (*fetch)(size_t offset, size_t size, void *context), void *context) {
    struct wp_segment *facts = (struct wp_segment *)&snapshot->store->segments[segment];
    size_t at = (size_t)((const char *)facts - (const char *)snapshot->store);
    int result = fetch(at, sizeof *facts, context);
    uint64_t state = facts->state;
    struct wp_segment_bounds bounds = wp_filled_bounds(snapshot, segment);
    if (result || bounds.end == bounds.start)
        return result;
    /* From low addresses to high: an entry is whole before an older one links to it. */
    result = fetch(bounds.tries, bounds.end - bounds.tries, context)
                 ?: fetch(at, sizeof facts->state, context);
    /* It may have been wiped, or closed with more in it than we saw. */
    facts->state = wp_generation_of(facts->state) == wp_generation_of(state) ? state : 0;
    return result;
}

int wp_snapshot_mirror(void *mirror, size_t size,
                       int (*fetch)(size_t offset, size_t size, void *context), void *context,
                       struct wp_error *error) {
    struct wp_snapshot snapshot = {mirror, {0}};
    int result = fetch(0, WP_MIN(size, sizeof(struct wp_store)), context);
    if (result || (result = wp_snapshot_open(&snapshot, mirror, size, error)))
        return result;
    const struct wp_store_extents *extents = &snapshot.extents;
    uint64_t events = WP_MIN(snapshot.store->ring_head, extents->ring_capacity);
    uint64_t beats = WP_MIN(snapshot.store->beat_head, extents->beat_capacity);
    result = fetch(extents->ring, events * sizeof(struct wp_event), context)
                 ?: fetch(extents->beats, beats * sizeof(struct wp_beat), context)
                 ?: fetch(extents->ranges, WP_MIN(snapshot.store->range_table.count, extents->range_capacity) * sizeof(struct wp_mapped_range), context)
                 ?: fetch(extents->live_map, live_pages(extents), context);
    const uint8_t *written = (const uint8_t *)mirror + extents->live_map;
    for (size_t page = 0, run; !result && page < live_pages(extents); page += run + 1) {
        for (run = 0; page + run < live_pages(extents) && written[page + run];)
            run++;
        if (run)
            result = fetch(extents->live + page * WP_LIVE_PAGE, run * WP_LIVE_PAGE, context);
    }
    /* The entries go last, so that they have all that the rest refers to. */
    for (uint32_t segment = 0; !result && segment < extents->segment_count; segment++)
        result = mirror_segment(&snapshot, segment, fetch, context);
    return result;
}
