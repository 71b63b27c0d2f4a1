/* Writers, and a reader that takes back segments, on one store at once. It is no Criterion program,
 * so that it can be built with ThreadSanitizer; it prints what is wrong and fails. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "store/live.h"
#include "store/reclaim.h"
#include "store/writer.h"

enum { SIZE = 1 << 20, WRITERS = 4, ROUNDS = 40000, BLOCKS = 500, AMOUNT = 3 };

static struct wp_store *store;
static struct wp_snapshot snapshot;
static _Atomic int writers_left = WRITERS, faults;

static void check(bool holds, const char *what) {
    if (!holds && !faults++)
        printf("failed: %s\n", what);
}

static void *write_samples(void *argument) {
    uint64_t number = (uintptr_t)argument, random = number;
    bool live[BLOCKS] = {0};
    struct wp_writing writing = {0};
    for (int round = 0; round < ROUNDS; round++) {
        wp_frame frames[] = {0x1000 + wp_random(&random) % 9000, 0x2000};
        struct wp_thread_key thread = {1 + round % 40, "writer"};
        struct wp_counter_key key = {.group = WP_GROUP_HEAP};
        wp_handle counter;
        wp_store_begin(&writing, store);
        do {
            key.stack = wp_store_stack(&writing, frames, 2);
            key.thread = wp_store_label(&writing, WP_ENTRY_THREAD, &thread, sizeof thread);
        } while (!(counter = wp_store_finish(&writing, key)));
        wp_store_count(store, counter, 1, AMOUNT);
        wp_store_event(store, counter, 1, AMOUNT, 1, &(struct wp_span){0});
        uint32_t block = wp_random_below(&random, BLOCKS);
        uint64_t address = (number * BLOCKS + block + 1) * 16;
        if ((live[block] = !live[block]))
            check(wp_live_add(store, address,
                              &(struct wp_live_sample){
                                  .bytes = 8, .objects = 1, .counter = counter, .rank = 3}),
                  "add");
        else
            check(wp_live_remove(store, address, NULL), "remove");
    }
    for (uint32_t block = 0; block < BLOCKS; block++)
        check(wp_live_remove(store, (number * BLOCKS + block + 1) * 16, NULL) == live[block],
              "end");
    writers_left--;
    return NULL;
}

static void add_counter(wp_ref ref, void *total) {
    struct wp_snapshot_entry counter, stack;
    if (!wp_snapshot_entry(&snapshot, ref, sizeof(struct wp_counter_key), sizeof(struct wp_counter),
                           &counter) ||
        !wp_snapshot_entry(&snapshot, ((const struct wp_counter_key *)counter.key)->stack,
                           sizeof(wp_frame), 0, &stack)) {
        check(false, "a linked entry is whole");
        return;
    }
    check(*(const wp_frame *)stack.key, "a linked stack has its frames");
    *(uint64_t *)total += ((const struct wp_counter *)counter.payload)->amount;
}

static void check_block(const struct wp_snapshot_block *block, void *unused) {
    (void)unused;
    check(block->counter && block->values[0] == 1 && block->values[1] == 8,
          "a live block is whole");
}

static uint64_t read_total(void) {
    uint64_t total = 0;
    struct wp_snapshot_event event;
    if (store->ring_head && wp_snapshot_event(&snapshot, store->ring_head - 1, &event))
        check(event.amount == AMOUNT, "an event is whole");
    wp_snapshot_each_live(&snapshot, check_block, NULL);
    wp_store_wipe(&snapshot, wp_store_close_oldest(&snapshot, false));
    for (uint32_t segment = 0; segment < snapshot.extents.segment_count; segment++)
        check(wp_snapshot_each(&snapshot, segment, WP_ENTRY_COUNTER, add_counter, &total),
              "memory");
    return total + store->reclaimed[WP_GROUP_HEAP].amount;
}

int main(void) {
    static _Alignas(64) char region[SIZE];
    store = wp_store_format(region, SIZE, 256);
    check(!wp_snapshot_open(&snapshot, region, SIZE, NULL), "open");
    pthread_t writers[WRITERS];
    for (uintptr_t i = 0; i < WRITERS; i++)
        if (pthread_create(&writers[i], NULL, write_samples, (void *)i))
            abort();
    for (uint64_t before = 0, now; writers_left; before = now)
        check((now = read_total()) >= before, "totals only grow");
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    check(read_total() == (uint64_t)WRITERS * ROUNDS * AMOUNT, "the total is exact");
    check(store->reclaimed[WP_GROUP_HEAP].amount, "segments were taken back");
    check(!store->live_count, "nothing is live");
    return faults != 0;
}
