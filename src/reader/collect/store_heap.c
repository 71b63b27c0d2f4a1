#include "reader/collect/store_heap.h"

#include <float.h>

#include "base/clock.h"
#include "pprof/heap_ages.h"
#include "reader/collect/store_counters.h"

enum state { LIVE, AT_PEAK, UNREACHABLE, STATES };

/* A sample's blocks in one state and of one age. */
struct part {
    uint32_t sample;
    enum state state;
    uint8_t age;
    double values[2], variances[2];
};

struct tally {
    struct wp_store_reader *reader;
    struct wp_id_map *counted, positions;
    WP_VEC(struct part) parts;
    uint64_t now;
    bool has_children, is_executing, failed;
};

static bool is_new(struct tally *tally, const struct wp_snapshot_block *block, enum state state) {
    if (!tally->counted || !block->born || !(block->is_inherited || tally->has_children))
        return true;
    uint64_t id = wp_hash_word(wp_hash_word(0, block->size * STATES + state), block->born);
    if (block->is_inherited && wp_id_map_find(tally->counted, id))
        return false;
    tally->failed |= !wp_id_map_add(tally->counted, id, 1);
    return true;
}

static void add_to_part(struct tally *tally, uint32_t sample, enum state state, uint8_t age,
                        const struct wp_snapshot_block *block) {
    uint64_t id = ((uint64_t)sample * STATES + state) << 8 | age;
    uint32_t position = wp_id_map_find(&tally->positions, id);
    if (!position)
        tally->failed |=
            !wp_vec_push(&tally->parts,
                         (struct part){.sample = sample, .state = state, .age = age}) ||
            !wp_id_map_add(&tally->positions, id, position = (uint32_t)tally->parts.count);
    for (size_t i = 0; !tally->failed && i < 2; i++) {
        tally->parts.items[position - 1].values[i] += block->values[i];
        tally->parts.items[position - 1].variances[i] += block->variances[i];
    }
}

static uint8_t age_of(const struct wp_snapshot_block *block, uint64_t now) {
    if (block->is_inherited)
        return WP_AGE_INHERITED;
    return block->born ? wp_age_of((now - WP_MIN(block->born, now)) / WP_SECOND) : WP_AGE_NONE;
}

static void add_block(const struct wp_snapshot_block *block, void *context) {
    struct tally *tally = context;
    const struct wp_read_counter *counter =
        wp_store_counters_find_or_overflow(tally->reader, block->counter);
    /* A child that only starts another program would repeat its parent's heap. */
    if (!counter || wp_handle_group(counter->handle) != WP_GROUP_HEAP ||
        (block->is_inherited && tally->is_executing))
        return;
    if (block->address && is_new(tally, block, LIVE))
        add_to_part(tally, counter->sample, LIVE, age_of(block, tally->now), block);
    if (block->is_in_peak && is_new(tally, block, AT_PEAK))
        add_to_part(tally, counter->sample, AT_PEAK, WP_AGE_NONE, block);
}

static void add_leak(struct tally *tally, const struct wp_snapshot_block *block) {
    const struct wp_read_counter *counter =
        wp_store_counters_find_or_overflow(tally->reader, block->counter);
    if (counter && is_new(tally, block, UNREACHABLE))
        add_to_part(tally, counter->sample, UNREACHABLE, age_of(block, tally->now), block);
}

static struct wp_last_share share_of(const struct part *part) {
    static const int8_t columns[STATES][2] = {[LIVE] = {WP_INUSE_OBJECTS, WP_INUSE_SPACE},
                                              [AT_PEAK] = {-1, WP_PEAK_SPACE},
                                              [UNREACHABLE] = {-1, WP_UNREACHABLE_SPACE}};
    struct wp_last_share last = {
        .share = {part->sample, {columns[part->state][0], columns[part->state][1]}, {0}, {0}},
        .age = part->age};
    for (size_t i = 0; i < 2; i++) {
        last.share.values[i] = wp_whole(part->values[i]);
        last.share.variances[i] = (float)WP_MIN(part->variances[i], (double)FLT_MAX);
    }
    return last;
}

void wp_store_heap_each(struct wp_store_reader *reader, struct wp_id_map *counted,
                        wp_share_visitor *visit, void *context) {
    const struct wp_store *store = reader->snapshot.store;
    struct tally tally = {.reader = reader,
                          .counted = counted,
                          .now = wp_clock(CLOCK_REALTIME),
                          .has_children = store->children_started,
                          .is_executing = store->ending == WP_EXECUTING};
    wp_snapshot_each_block(&reader->snapshot, add_block, &tally);
    for (size_t i = 0; i < reader->leaks.blocks.count; i++)
        add_leak(&tally, &reader->leaks.blocks.items[i]);
    for (size_t i = 0; !tally.failed && i < tally.parts.count; i++) {
        struct wp_last_share share = share_of(&tally.parts.items[i]);
        visit(&share, context);
    }
    reader->totals->all->failed |= tally.failed;
    wp_id_map_free(&tally.positions);
    free(tally.parts.items);
}
