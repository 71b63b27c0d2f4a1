/* The readers' side of the store. Ordinary code, but wp_snapshot_entry is signal-safe.
 *
 * A store may be changing, half-written or hostile, so every offset is checked, every walk is
 * bounded, and no page is read that was not written. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "store/layout.h"

struct wp_snapshot {
    const struct wp_store *store;
    struct wp_store_extents extents; /* checked, and out of the writer's reach */
};

/* Checks the header of the `size` bytes at `region`. */
int wp_snapshot_open(struct wp_snapshot *snapshot, const void *region, size_t size,
                     struct wp_error *error);

struct wp_snapshot_entry {
    wp_ref ref;
    uint32_t key_size;
    const void *key, *payload;
};

/* False unless `ref` is an entry whose key and payload are at least this large. */
bool wp_snapshot_entry(const struct wp_snapshot *snapshot, wp_ref ref, size_t key_size,
                       size_t payload_size, struct wp_snapshot_entry *entry);

struct wp_snapshot_counter {
    struct wp_counter_key key; /* its group is in range */
    uint64_t values[2], variances[2];
};

bool wp_snapshot_counter(const struct wp_snapshot *snapshot, wp_ref ref,
                         struct wp_snapshot_counter *counter);

/* The segment in which an offset lies, or some segment. */
uint32_t wp_snapshot_segment_of(const struct wp_snapshot *snapshot, wp_ref ref);

/* Whether a segment in this state is closed, and its last sample written. */
WP_INLINE bool wp_is_drained(uint64_t state) {
    return (uint32_t)state == WP_SEGMENT_CLOSED;
}

/* Visits a segment's entries of one kind, in the order in which they were made. False for lack of
 * memory. */
bool wp_snapshot_each(const struct wp_snapshot *snapshot, uint32_t segment, enum wp_entry_kind kind,
                      void (*visit)(wp_ref ref, void *context), void *context);

/* What a live block stands for: objects, and then bytes. */
struct wp_snapshot_block {
    wp_handle counter;
    double values[2], variances[2];
    uint64_t address, size; /* the size is 0 if the entry is no single block */
    uint64_t born;          /* since the epoch, or 0; its lowest bits are random */
    bool is_inherited, is_in_peak;
};

typedef void wp_block_visitor(const struct wp_snapshot_block *block, void *context);

void wp_snapshot_each_live(const struct wp_snapshot *snapshot, wp_block_visitor *visit,
                           void *context);
/* The same, and also the peak's blocks that have been freed since. Their address is 0. */
void wp_snapshot_each_block(const struct wp_snapshot *snapshot, wp_block_visitor *visit,
                            void *context);

/* A copy of the mapped ranges to free, the lowest first and with no overlap; NULL for lack of
 * memory. */
struct wp_mapped_range *wp_snapshot_ranges(const struct wp_snapshot *snapshot, size_t *count);

struct wp_snapshot_beat {
    wp_handle counter;
    uint64_t values[2], until, length;
};

/* False when the beat at this position is overwritten or not yet whole. */
bool wp_snapshot_beat(const struct wp_snapshot *snapshot, uint64_t position,
                      struct wp_snapshot_beat *beat);

struct wp_snapshot_event {
    wp_handle counter;
    uint64_t count, amount, time, span, trace[2];
};

/* False when the event at this position is overwritten or not yet whole. */
bool wp_snapshot_event(const struct wp_snapshot *snapshot, uint64_t position,
                       struct wp_snapshot_event *event);

/* Brings `mirror`, `size` bytes that were zero at first, up to date with a store that can only be
 * reached through `fetch`, which copies one range to the same offset. */
int wp_snapshot_mirror(void *mirror, size_t size,
                       int (*fetch)(size_t offset, size_t size, void *context), void *context,
                       struct wp_error *error);
