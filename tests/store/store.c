/* The store and the collector, with known contents. */
#include "base/random.h"
#include "store/stores.h"

Test(store, equal_stacks_share_an_entry_and_different_ones_do_not) {
    enum { STACKS = 20000 };
    static wp_handle first[STACKS];
    struct wp_store *store = new_store(128 << 20);
    for (uint64_t i = 0; i < STACKS; i++) {
        first[i] = counter_for(store, WP_GROUP_CPU, i, 0);
        cr_assert(!i || first[i] > first[i - 1]);
    }
    uint64_t used = wp_store_memory_used(store);
    for (uint64_t i = 0; i < STACKS; i++)
        cr_assert_eq(counter_for(store, WP_GROUP_CPU, i, 0), first[i]);
    cr_assert_eq(wp_store_memory_used(store), used);
}

Test(store, totals_stay_right_when_it_is_full) {
    enum { SAMPLES = 50000 };
    struct wp_store *store = new_store(256 << 10);
    for (uint64_t i = 0; i < SAMPLES; i++)
        wp_store_count(store, counter_for(store, WP_GROUP_CPU, i, 0), 1, 10);
    struct wp_collector *collector = new_collector("100");
    add_store(collector, store, 7);
    struct wp_profile *profile = read_from(collector, NULL, 0);
    int64_t overflowed = figure(comments_of(profile), "overflowed_samples");
    cr_assert_eq(sum_all(profile, "cpu"), SAMPLES * 10);
    cr_assert(overflowed > SAMPLES / 2 && overflowed < SAMPLES);
    cr_assert_eq(SUM(profile, "cpu", .leaf = "[overflow]"), overflowed * 10);
    wp_profile_free(profile);
    wp_collector_free(collector);
}

Test(store, threads_that_come_and_go_do_not_fill_it) {
    struct wp_store *store = new_store(1 << 20);
    for (int32_t tid = 1; tid < 200000; tid++)
        counter_for(store, WP_GROUP_CPU, (uint64_t)tid % 100, tid);
    cr_assert_eq(store->overflowed, 0);
}

static void count_removal(uint64_t address, void *removals) {
    (void)address;
    ++*(size_t *)removals;
}

Test(store, a_thinned_live_table_keeps_its_totals_and_every_large_block) {
    enum { SMALL = 400000, LARGE = 20, LARGE_BYTES = 50 << 20 };
    struct wp_store *store = new_store(1 << 20);
    wp_handle small = counter_for(store, WP_GROUP_HEAP, 0, 1);
    wp_handle large = counter_for(store, WP_GROUP_HEAP, 1, 2);
    uint64_t random = 1;
    size_t removals = 0;
    for (uint64_t i = 0; i < SMALL + LARGE; i++) {
        struct wp_live_sample sample = {.bytes = i < LARGE ? LARGE_BYTES : 100,
                                        .objects = 1,
                                        .counter = i < LARGE ? large : small,
                                        .rank = 0};
        sample.rank = wp_live_rank(sample.bytes, wp_random(&random));
        wp_live_add(store, 4096 + 16 * i, &sample);
        if (wp_live_crowded(store))
            wp_live_thin(store, count_removal, &removals);
    }
    cr_assert(removals > 0 && !store->dropped);
    struct wp_collector *collector = new_collector("100");
    add_store(collector, store, 7);
    struct wp_profile *profile = read_from(collector, NULL, 0);
    assert_sum(profile, "inuse_space", SMALL * 95, SMALL * 105, .label = "tid=1");
    assert_sum(profile, "inuse_objects", SMALL * 0.95, SMALL * 1.05, .label = "tid=1");
    cr_assert_eq(SUM(profile, "inuse_space", .label = "tid=2"), (int64_t)LARGE * LARGE_BYTES);
    wp_profile_free(profile);
    wp_collector_free(collector);
}

Test(store, the_live_table_agrees_with_a_plain_array) {
    enum { ADDRESSES = 40000 };
    static bool present[ADDRESSES];
    struct wp_store *store = new_store(8 << 20);
    uint64_t random = 2;
    uint32_t count = 0;
    for (int round = 0; round < 1000000; round++) {
        uint32_t index = wp_random_below(&random, ADDRESSES);
        uint64_t address = UINT64_C(0x7f0000000000) + (uint64_t)index * 4096;
        struct wp_live_sample sample = {0};
        cr_assert_eq(wp_live_remove(store, address, &sample), present[index]);
        if (present[index])
            cr_assert_eq(sample.bytes, index);
        else
            cr_assert(wp_live_add(store, address, &(struct wp_live_sample){.bytes = index}));
        count += (present[index] = !present[index]) ? 1 : -1u;
    }
    cr_assert_eq(store->live_count, count);
}

Test(collector, deltas_add_up_across_processes_that_come_and_go) {
    struct wp_collector *collector = new_collector("3");
    struct wp_cursor *cursor = wp_cursor_open();
    uint64_t random = 3;
    int64_t written = 0, read = 0;
    for (pid_t pid = 100; pid < 120; pid++) {
        struct wp_store *store = new_store(1 << 20);
        struct wp_store_reader *feed = add_store(collector, store, pid);
        for (int round = 0; round < 5; round++) {
            for (int i = 0; i < 200; i++) {
                uint32_t amount = wp_random_below(&random, 1000);
                wp_handle counter =
                    counter_for(store, WP_GROUP_BLOCK, wp_random(&random) % 50, pid);
                wp_store_count(store, counter, 1, amount);
                wp_store_event(store, counter, 1, amount, 1 + wp_random(&random) % 1000,
                               &(struct wp_span){0});
                written += amount;
            }
            if (round == 4)
                wp_collector_end(collector, feed, NULL);
            struct wp_profile *delta = read_from(collector, cursor, 0);
            if (round == 4 ||
                wp_random(&random) % 2) { /* the other reads stand for failed writes */
                read += sum_all(delta, "block_duration");
                wp_cursor_advance(cursor);
            }
            wp_profile_free(delta);
        }
        wp_pages_free(store, 1 << 20);
    }
    struct wp_profile *whole = read_from(collector, NULL, 0);
    cr_assert_eq(read, written);
    cr_assert_eq(sum_all(whole, "block_duration"), written);
    cr_assert_eq(count_label_values(whole, "block_duration", "pid"), 3 + 1, "three, and [other]");
    wp_profile_free(whole);
    wp_cursor_close(cursor);
    wp_collector_free(collector);
}

Test(collector, only_the_final_profile_has_the_heaps_of_the_dead) {
    struct wp_collector *collector = new_collector("100");
    for (pid_t pid = 1; pid <= 2; pid++) {
        struct wp_store *store = new_store(1 << 20);
        wp_live_add(store, 4096,
                    &(struct wp_live_sample){.bytes = (uint64_t)pid * 1000,
                                             .objects = 1,
                                             .counter = counter_for(store, WP_GROUP_HEAP, 0, 0),
                                             .rank = 62});
        struct wp_store_reader *feed = add_store(collector, store, pid);
        if (pid == 1)
            wp_collector_end(collector, feed, "SIGKILL");
    }
    struct wp_profile *now = read_from(collector, NULL, 0);
    struct wp_profile *last = read_from(collector, NULL, WP_READ_ENDED);
    cr_assert_eq(sum_all(now, "inuse_space"), 2000);
    cr_assert_eq(SUM(last, "inuse_space", .label = "ended=SIGKILL", .and_label = "pid=1"), 1000);
    cr_assert_eq(sum_all(last, "inuse_space"), 3000);
    wp_profile_free(now);
    wp_profile_free(last);
    wp_collector_free(collector);
}

Test(collector, a_heap_is_gone_with_an_exec_though_the_process_lives_on) {
    struct wp_collector *collector = new_collector("100");
    struct wp_store *store = new_store(1 << 20);
    wp_live_add(store, 4096,
                &(struct wp_live_sample){.bytes = 1000,
                                         .objects = 1,
                                         .counter = counter_for(store, WP_GROUP_HEAP, 0, 0),
                                         .rank = 62});
    add_store(collector, store, 1);
    struct wp_profile *before = read_from(collector, NULL, 0);
    store->ending = WP_EXECUTING;
    struct wp_profile *after = read_from(collector, NULL, 0);
    cr_assert_eq(sum_all(before, "inuse_space"), 1000);
    cr_assert_eq(sum_all(after, "inuse_space"), 0);
    wp_profile_free(before);
    wp_profile_free(after);
    wp_collector_free(collector);
}

/* Counts `stacks` new ones once each, and makes room as a collector does. */
static void churn(struct wp_collector *collector, struct wp_store_reader *reader,
                  struct wp_store *store, uint64_t first, uint64_t stacks) {
    for (uint64_t i = first; i < first + stacks; i++) {
        wp_store_count(store, counter_for(store, WP_GROUP_CPU, i, 1 + (int32_t)(i / 10)), 1, 10);
        if (i % 300 == 0)
            wp_collector_reclaim(collector, reader, NULL, NULL);
    }
}

Test(collector, after_many_storefuls_totals_hold_and_the_new_and_the_heavy_keep_their_stacks) {
    enum { ROUNDS = 6, STACKS = 10000 };
    struct wp_store *store = new_store(1 << 20);
    struct wp_collector *collector = new_collector("100");
    struct wp_store_reader *reader = add_store(collector, store, 7);
    struct wp_cursor *cursor = wp_cursor_open(), *behind = wp_cursor_open();
    wp_profile_free(read_from(collector, behind, 0));
    wp_cursor_advance(behind);
    wp_live_add(store, 4096,
                &(struct wp_live_sample){.bytes = 5000,
                                         .objects = 1,
                                         .counter = counter_for(store, WP_GROUP_HEAP, 0, 900001),
                                         .rank = 62});
    wp_store_count(store, counter_for(store, WP_GROUP_CPU, 0, 900002), 1, 77777);
    int64_t in_deltas = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        churn(collector, reader, store, round * STACKS, STACKS);
        struct wp_profile *delta = read_from(collector, cursor, 0);
        wp_cursor_advance(cursor);
        in_deltas += sum_all(delta, "cpu");
        wp_profile_free(delta);
    }
    wp_store_count(store, counter_for(store, WP_GROUP_CPU, 1, 900003), 1, 3);
    struct wp_profile *whole = read_from(collector, NULL, 0),
                      *late = read_from(collector, behind, 0);
    cr_assert_eq(store->overflowed, 0);
    cr_assert_gt(figure(comments_of(whole), "folded_stacks"), 0);
    cr_assert_lt(whole->samples.count, (size_t)STACKS);
    cr_assert_eq(in_deltas, ROUNDS * STACKS * 10 + 77777);
    cr_assert_eq(sum_all(whole, "cpu"), in_deltas + 3);
    cr_assert_eq(sum_all(late, "cpu"), in_deltas + 3);
    cr_assert_eq(SUM(whole, "inuse_space", .label = "tid=900001", .without = "[pruned]"), 5000);
    cr_assert_eq(SUM(whole, "cpu", .label = "tid=900002", .without = "[pruned]"), 77777);
    cr_assert_eq(SUM(whole, "cpu", .label = "tid=900003", .without = "[pruned]"), 3);
    cr_assert_eq(SUM(whole, "cpu", .label = "thread=pool"), in_deltas + 3);
    wp_profile_free(whole);
    wp_profile_free(late);
    wp_cursor_close(cursor);
    wp_collector_free(collector);
    wp_cursor_close(behind);
}

Test(collector, a_second_reader_and_a_kept_handle_lose_stacks_but_no_totals) {
    struct wp_store *store = new_store(1 << 20);
    struct wp_collector *owner = new_collector("100"), *second = new_collector("100");
    struct wp_store_reader *reader = add_store(owner, store, 7);
    add_store(second, store, 7);
    wp_handle kept = counter_for(store, WP_GROUP_BLOCK, 0, 1);
    churn(owner, reader, store, 0, 500);
    wp_profile_free(read_from(second, NULL, 0));
    churn(owner, reader, store, 500, 9500);
    cr_assert(!wp_store_has(store, kept));
    wp_store_count(store, kept, 1, 5);
    struct wp_profile *profile = read_from(second, NULL, 0);
    cr_assert_eq(sum_all(profile, "cpu"), 100000);
    assert_sum(profile, "cpu", 1, 95000, .leaf = "[overflow]");
    cr_assert(strstr(comments_of(profile), "only the process's collector"));
    cr_assert_eq(SUM(profile, "block_duration", .leaf = "[overflow]"), 5);
    wp_profile_free(profile);
    wp_collector_free(owner);
    wp_collector_free(second);
}

Test(collector, a_sample_that_the_host_jumped_out_of_keeps_its_segment_only_until_the_next) {
    struct wp_store *store = new_store(1 << 20);
    struct wp_collector *collector = new_collector("100");
    struct wp_store_reader *reader = add_store(collector, store, 7);
    struct wp_writing writing = {0};
    wp_store_begin(&writing, store);
    churn(collector, reader, store, 0, 5000);
    cr_assert_eq(wp_generation_of(store->segments[1].state), 1);
    wp_store_begin(&writing, store);
    wp_collector_reclaim(collector, reader, NULL, NULL);
    cr_assert_eq(store->segments[1].state, 0);
    wp_collector_free(collector);
}

Test(collector, an_ended_heap_is_in_the_delta_in_which_it_ended_and_no_later_one) {
    struct wp_collector *collector = new_collector("100");
    struct wp_cursor *cursor = wp_cursor_open();
    for (pid_t pid = 1; pid <= 3; pid++) {
        struct wp_store *store = new_store(1 << 20);
        wp_live_add(store, 4096,
                    &(struct wp_live_sample){.bytes = (uint64_t)pid,
                                             .objects = 1,
                                             .counter = counter_for(store, WP_GROUP_HEAP, 0, 0),
                                             .rank = 62});
        wp_collector_end(collector, add_store(collector, store, pid), "exit");
        struct wp_profile *delta = read_from(collector, cursor, WP_READ_ENDED);
        wp_cursor_advance(cursor);
        cr_assert_eq(sum_all(delta, "inuse_space"), pid);
        wp_profile_free(delta);
    }
    wp_cursor_close(cursor);
    wp_collector_free(collector);
}
