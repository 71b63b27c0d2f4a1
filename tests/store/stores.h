/* Stores that tests fill by hand, and profiles read from them. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "base/pages.h"
#include "reader/collect/collector.h"
#include "store/live.h"
#include "store/writer.h"
#include "support/profiles.h"

static inline struct wp_store *new_store(uint32_t size) {
    void *region = wp_pages_private(NULL, size);
    cr_assert(region);
    struct wp_store *store = wp_store_format(region, size, 64);
    store->types_ever = WICK_ALL;
    store->hz = 100;
    memcpy(store->program, "host", sizeof "host");
    return store;
}

/* The counter of a made-up stack, one for each number. */
static inline wp_handle counter_for(struct wp_store *store, enum wp_group group, uint64_t number,
                                    int32_t tid) {
    wp_frame frames[] = {0x100000 + number, 0x20000 + number % 7, 0x30000};
    struct wp_thread_key thread = {tid, "pool"};
    struct wp_counter_key key = {.group = group};
    struct wp_writing writing = {0};
    wp_handle counter;
    wp_store_begin(&writing, store);
    do {
        key.stack = wp_store_stack(&writing, frames, WP_COUNT(frames));
        key.thread = tid ? wp_store_label(&writing, WP_ENTRY_THREAD, &thread, sizeof thread) : 0;
    } while (!(counter = wp_store_finish(&writing, key)));
    return counter;
}

static inline struct wp_collector *new_collector(const char *max_labels) {
    static struct wp_options options;
    wp_options_init(&options);
    cr_assert(!wp_options_set(&options, "max_labels", max_labels, WP_IN_RUN, NULL));
    options.collector_memory = 16 << 20;
    struct wp_collector *collector = wp_collector_new(&options, WP_SYMBOLS_NAMES, NULL);
    cr_assert(collector);
    return collector;
}

static inline struct wp_store_reader *add_store(struct wp_collector *collector,
                                                const struct wp_store *store, pid_t pid) {
    struct wp_store_reader *feed;
    cr_assert(!wp_collector_add(collector, store, store->extents.size, pid, -1, &feed, NULL));
    return feed;
}

static inline struct wp_profile *read_from(struct wp_collector *collector, struct wp_cursor *cursor,
                                           uint32_t flags) {
    struct wp_source *source = wp_collector_source(collector);
    struct wp_profile *profile;
    cr_assert(!source->read(source, cursor, WICK_ALL | flags, &profile, NULL));
    return profile;
}
