#include "reader/collect/store_gauges.h"

#include <stdio.h>

#include "reader/collect/open_waits.h"
#include "reader/collect/resident.h"
#include "reader/collect/store_counters.h"
#include "reader/collect/store_heap.h"
#include "reader/collect/store_leaks.h"

struct visit {
    struct wp_store_reader *reader;
    wp_share_visitor *take;
    struct wp_id_map *counted;
    struct wp_remains remains;
};

static void visit_slot(wp_ref ref, void *context) {
    struct visit *visit = context;
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&visit->reader->snapshot, ref, 0, sizeof(struct wp_thread_slot), &entry))
        return;
    const struct wp_thread_slot *slot = entry.payload;
    const struct wp_read_counter *counter =
        wp_store_counters_find_or_overflow(visit->reader, slot->counter);
    if (counter)
        visit->take(
            &(struct wp_last_share){.share = {counter->sample, {WP_THREADS, -1}, {1, 0}, {0}},
                                    .waited = slot->waited & INT64_MAX},
            visit);
}

static void visit_all(struct visit *visit) {
    struct wp_store_reader *reader = visit->reader;
    wp_store_counters_sum_live(reader);
    wp_store_heap_each(reader, visit->counted, visit->take, visit);
    reader->totals->all->failed |=
        !wp_snapshot_each(&reader->snapshot, WP_LASTING, WP_ENTRY_SLOT, visit_slot, visit);
}

static void add_to_totals(const struct wp_last_share *gauge, void *context) {
    struct visit *visit = context;
    struct wp_totals *totals = visit->reader->totals;
    const struct wp_share *share = &gauge->share;
    for (size_t i = 0; i < 2; i++)
        if (share->columns[i] >= 0)
            wp_totals_add_estimate(totals, share->sample, share->columns[i], share->values[i],
                                   share->variances[i]);
    if (gauge->waited || gauge->age)
        totals->all->failed |= !wp_vec_push(&totals->labelled, *gauge);
}

void wp_store_gauges_add(struct wp_store_reader *reader, struct wp_id_map *counted) {
    if (reader->snapshot.store->ending !=
        WP_EXECUTING) /* its heap is gone, though its pid lives on */
        visit_all(&(struct visit){.reader = reader, .take = add_to_totals, .counted = counted});
}

static void add_to_remains(const struct wp_last_share *gauge, void *context) {
    struct visit *visit = context;
    visit->reader->totals->all->failed |= !wp_vec_push(&visit->remains.shares, *gauge);
    visit->remains.bytes = wp_bounded((uint64_t)(visit->remains.bytes + gauge->share.values[1]));
}

void wp_store_gauges_leave(struct wp_store_reader *reader, const char *how) {
    uint32_t ending = reader->snapshot.store->ending;
    if (ending == WP_EXECUTING || !how)
        how = ending == WP_EXECUTING ? "exec" : ending == WP_EXITING ? "exit" : "unknown";
    struct visit visit = {
        .reader = reader, .take = add_to_remains, .remains = {.pid = reader->pid}};
    snprintf(visit.remains.how, sizeof visit.remains.how, "%s", how);
    visit_all(&visit);
    wp_resident_leave(reader, &visit.remains);
    wp_store_leaks_leave(reader, &visit.remains);
    wp_open_waits_close(reader);
    if (wp_open_waits_list(reader, &visit.remains.waits)) /* so that it is the last to be dropped */
        visit.remains.bytes = WP_LARGEST_VALUE;
    if (visit.remains.was_scanned || visit.remains.waits.count || visit.remains.shares.count ||
        visit.remains.account.shares.count)
        wp_totals_keep_remains(reader->totals, visit.remains);
}
