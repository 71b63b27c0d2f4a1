#include "store/entries.h"

uint32_t wp_snapshot_segment_of(const struct wp_snapshot *snapshot, wp_ref ref) {
    const struct wp_store_extents *extents = &snapshot->extents;
    return ref < extents->lasting_end
               ? WP_LASTING
               : WP_MIN(1 + (ref - extents->lasting_end) / extents->segment_size,
                        extents->segment_count - 1);
}

bool wp_snapshot_entry(const struct wp_snapshot *snapshot, wp_ref ref, size_t key_size,
                       size_t payload_size, struct wp_snapshot_entry *entry) {
    struct wp_segment_bounds bounds =
        wp_filled_bounds(snapshot, wp_snapshot_segment_of(snapshot, ref));
    const struct wp_entry *header = wp_entry_within(snapshot, ref, bounds);
    if (!header)
        return false;
    uint32_t size = *(const volatile uint32_t *)&header->key_size;
    if (size < key_size || size > bounds.end ||
        (uint64_t)ref + sizeof *header + wp_round_to_8(size) + payload_size > bounds.end)
        return false;
    *entry = (struct wp_snapshot_entry){ref, size, header + 1,
                                        (const char *)(header + 1) + wp_round_to_8(size)};
    return true;
}
