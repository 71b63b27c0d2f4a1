/* The peak, blocks' ages and a child's copy, in stores with known contents. */
#include <pthread.h>

#include "base/clock.h"
#include "base/random.h"
#include "store/bequest.h"
#include "store/stores.h"

static struct wp_store *store;
static struct wp_collector *collector;
static struct wp_store_reader *reader;

static void begin(uint32_t size) {
    store = new_store(size);
    store->types_running = WICK_ALL;
    wp_live_follow_peak(store, true);
    collector = new_collector("100");
    reader = add_store(collector, store, 7);
}

static void ignore(uint64_t address, void *unused) {
    (void)address, (void)unused;
}

static void add(uint64_t number, uint64_t bytes, wp_handle counter) {
    uint64_t random = number;
    wp_live_add(store, 4096 + 16 * number,
                &(struct wp_live_sample){.bytes = bytes,
                                         .objects = 1,
                                         .counter = counter,
                                         .rank = wp_live_rank(bytes, wp_random(&random)),
                                         .born = 1 + number});
    if (wp_live_crowded(store))
        wp_live_thin(store, ignore, NULL);
}

static void drop(uint64_t number) {
    wp_live_remove(store, 4096 + 16 * number, NULL);
}

static wp_handle site(int32_t tid) {
    return counter_for(store, WP_GROUP_HEAP, (uint64_t)tid, tid);
}

static void check_peak(double low, double high, const char *label) {
    struct wp_profile *profile = read_from(collector, NULL, WP_READ_ENDED);
    assert_sum(profile, "peak_space", low, high, .label = label);
    wp_profile_free(profile);
}

Test(peak, it_agrees_with_a_plain_array) {
    enum { BLOCKS = 2000 };
    static uint32_t sizes[BLOCKS];
    int64_t live[2] = {0}, peak[2] = {0};
    uint64_t random = 5;
    begin(4 << 20);
    for (uint32_t round = 1; round <= 100000; round++) {
        uint32_t block = wp_random_below(&random, BLOCKS), which = block % 2;
        if (sizes[block]) {
            drop(block);
            live[which] -= sizes[block];
            sizes[block] = 0;
        } else {
            /* The sizes swell and shrink, so that peaks are passed and left behind. */
            sizes[block] = 1 + wp_random_below(&random, 100 + round % 30000 + round / 10);
            add(block, sizes[block], site(1 + (int32_t)which));
            live[which] += sizes[block];
        }
        if (live[0] + live[1] > peak[0] + peak[1])
            memcpy(peak, live, sizeof peak);
        if (round % 5000)
            continue;
        check_peak((double)peak[0], (double)peak[0], "tid=1");
        check_peak((double)peak[1], (double)peak[1], "tid=2");
    }
}

Test(peak, it_keeps_its_stacks_when_segments_are_taken_back) {
    begin(1 << 20);
    wp_handle counter = site(1);
    add(0, 5000, counter);
    add(1, 3000, counter);
    drop(0);
    for (uint64_t i = 0; i < 30000; i++) {
        counter_for(store, WP_GROUP_CPU, i, 0);
        if (i % 200 == 0)
            wp_collector_reclaim(collector, reader, NULL, NULL);
        if (i == 15000) {
            cr_assert(!wp_store_has(store, counter));
            drop(1);
        }
    }
    wp_collector_end(collector, reader, "exit");
    check_peak(8000, 8000, "tid=1");
}

/* The table holds about 3,000 of them, which puts 15% at five standard deviations. */
Test(peak, thinning_neither_moves_nor_shrinks_it) {
    enum { MANY = 100000, ALL = MANY * 100 };
    begin(1 << 20);
    for (uint64_t i = 0; i < MANY; i++)
        add(i, 100, site(1));
    cr_assert(store->live_floor && !store->dropped);
    for (uint64_t i = 0; i < MANY; i++)
        drop(i);
    add(0, ALL * 0.85, site(2));
    drop(0);
    check_peak(ALL * 0.85, ALL * 1.15, "tid=1");
    add(0, ALL * 1.15, site(2));
    check_peak(0, 0, "tid=1");
    check_peak(ALL * 1.15 - 1, ALL * 1.15, "tid=2");
}

Test(peak, stopping_freezes_it_and_starting_begins_another) {
    begin(1 << 20);
    add(0, 5000, site(1));
    wp_live_follow_peak(store, false);
    add(1, 9000, site(2));
    drop(0);
    check_peak(5000, 5000, NULL);
    drop(1);
    add(2, 100, site(3));
    wp_live_follow_peak(store, true);
    add(3, 10, site(3));
    drop(2);
    check_peak(110, 110, NULL);
}

enum { THREADS = 4, EACH = 100 };
static pthread_barrier_t barrier;

static void *fill_and_empty(void *argument) {
    uint64_t first = (uintptr_t)argument * EACH;
    wp_handle counter = site(1);
    for (uint64_t size = 1; size <= 100; size++) {
        for (uint64_t i = 0; i < EACH; i++)
            add(first + i, size, counter);
        if (size == 100)
            pthread_barrier_wait(&barrier);
        for (uint64_t i = 0; i < EACH; i++)
            drop(first + i);
    }
    return NULL;
}

Test(peak, threads_share_one) {
    pthread_t threads[THREADS];
    begin(4 << 20);
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (uintptr_t i = 0; i < THREADS; i++)
        cr_assert(!pthread_create(&threads[i], NULL, fill_and_empty, (void *)i));
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    check_peak(THREADS * EACH * 100, THREADS * EACH * 100, NULL);
}

static void add_aged(uint64_t bytes, int64_t seconds, wp_handle counter) {
    uint64_t born = wp_clock(CLOCK_REALTIME) - (uint64_t)(seconds * WP_SECOND);
    wp_live_add(
        store, 4096 + bytes,
        &(struct wp_live_sample){.bytes = bytes, .objects = 1, .counter = counter, .born = born});
}

Test(age, it_labels_the_live_heap_unless_the_user_has_that_key) {
    static const char pair[] = "heap_age\0mine";
    begin(1 << 20);
    struct wp_writing writing = {0};
    wp_store_begin(&writing, store);
    wp_ref stack = wp_store_stack(&writing, &(wp_frame){0x1000}, 1);
    wp_ref labels = wp_store_label(&writing, WP_ENTRY_TEXT, pair, sizeof pair);
    add_aged(8000, 100,
             wp_store_finish(&writing, (struct wp_counter_key){.stack = stack,
                                                               .labels = labels,
                                                               .group = WP_GROUP_HEAP}));
    add_aged(1000, -500, site(1)); /* the clock was set back */
    add_aged(2000, 100, site(1));
    add_aged(4000, 4000, site(1));
    for (int has_ended = 0; has_ended < 2; has_ended++) {
        if (has_ended)
            wp_collector_end(collector, reader, "exit");
        struct wp_profile *profile = read_from(collector, NULL, WP_READ_ENDED);
        assert_sum(profile, "inuse_space", 1000, 1000, .label = "heap_age=0-1s");
        assert_sum(profile, "inuse_space", 2000, 2000, .label = "heap_age=1-10m");
        assert_sum(profile, "inuse_space", 4000, 4000, .label = "heap_age=over-1h");
        assert_sum(profile, "inuse_space", 8000, 8000, .label = "heap_age=mine");
        cr_assert_eq(sum_all(profile, "inuse_space"), 15000);
        wp_profile_free(profile);
    }
}

/* Over 2,000 blocks are kept, which puts 12% at five standard deviations. */
Test(bequest, a_large_heap_is_thinned_and_keeps_its_totals) {
    enum { MANY = 30000, LARGE = 1 << 30 };
    begin(16 << 20);
    for (uint64_t i = 0; i < MANY; i++)
        add(i, 100, counter_for(store, WP_GROUP_HEAP, i, 1));
    add(MANY, LARGE, site(2));
    struct wp_bequest *bequest = wp_bequest_make(store);
    drop(MANY);
    struct wp_store *child = new_store(2 << 20);
    wp_bequest_enter(bequest, store, child);
    wp_bequest_free(bequest);
    cr_assert_leq(child->live_count, WP_MOST_INHERITED_BLOCKS);
    cr_assert_gt(child->generations, 1, "its stacks fill several segments");
    collector = new_collector("100");
    add_store(collector, child, 8);
    struct wp_profile *profile = read_from(collector, NULL, 0);
    assert_sum(profile, "inuse_space", MANY * 88, MANY * 112, .label = "tid=1");
    assert_sum(profile, "inuse_space", LARGE, LARGE, .label = "tid=2");
    assert_none(profile, "inuse_space", .function = "[overflow]");
    wp_profile_free(profile);
}
