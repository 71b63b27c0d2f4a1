/* A store may be half-written or hostile. Whatever is in it, the reader neither crashes nor hangs,
 * and what it writes is a valid profile. Set FUZZ_ROUNDS for a longer run. */
#include <stdlib.h>
#include <sys/mman.h>

#include "base/random.h"
#include "pprof/codec.h"
#include "store/snapshot.h"
#include "store/stores.h"

enum { SIZE = 256 << 10 };

static struct wp_store *store_with_everything(void) {
    struct wp_store *store = new_store(SIZE);
    struct wp_writing lasting = wp_store_lasting(store), writing = {0};
    struct wp_module_key head = {0x1000, 0x9000, 0x1000, 20, {1, 2, 3}};
    struct wp_module_place place = {
        0x7f0000000000, wp_store_add(&lasting, WP_ENTRY_TEXT, &WP_KEY("/nowhere", 8), NULL, 0), 0};
    store->executable =
        wp_store_add(&lasting, WP_ENTRY_MODULE, &(struct wp_key){&head, "./lib.so", sizeof head, 8},
                     &place, sizeof place);
    store->command = wp_store_add(&lasting, WP_ENTRY_TEXT, &WP_KEY("/\0host\0input", 13), NULL, 0);
    wp_store_note(store, "a note.");
    for (uint32_t i = 0; i < 30; i++) {
        wp_frame frames[] = {wp_frame_in_module(store->executable, 0x1000 + i), 0x5000 + i,
                             WP_MARK_TRUNCATED};
        struct wp_thread_key thread = {(int32_t)i, "name"};
        wp_store_begin(&writing, store);
        if (i == 15) { /* so that there is an older segment */
            writing.is_full = true;
            cr_assert(wp_store_again(&writing) && !writing.is_short);
        }
        wp_handle counter = wp_store_finish(
            &writing, (struct wp_counter_key){
                          wp_store_stack(&writing, frames, 3),
                          wp_store_label(&writing, WP_ENTRY_THREAD, &thread, sizeof thread),
                          wp_store_label(&writing, WP_ENTRY_LOCK, &frames[i % 2], sizeof *frames),
                          wp_store_label(&writing, WP_ENTRY_TEXT, "key\0value\0other\0text", 21),
                          i * 8, i % WP_GROUPS, i % WP_WAIT_KINDS, i % WP_STATES, 0});
        wp_store_count(store, counter, 2, 2000);
        wp_store_event(store, counter, 1, 1000, 5, &(struct wp_span){1, {2, 3}});
        wp_live_add(
            store, 4096 * (i + 1),
            &(struct wp_live_sample){.bytes = 100, .objects = 1, .counter = counter, .rank = 9});
        *wp_store_slot(store, i) = (struct wp_thread_slot){.waited = 1, .counter = counter};
    }
    return store;
}

static void damage(char *region, const struct wp_store *original, uint64_t *random) {
    for (uint32_t count = 1 + wp_random_below(random, 12); count; count--) {
        uint32_t segment = wp_random_below(random, original->extents.segment_count);
        struct wp_segment_bounds bounds = wp_segment_bounds(&original->extents, segment);
        uint32_t used = bounds.start - bounds.tries + original->segments[segment].used;
        uint32_t places[] = {wp_random_below(random, sizeof *original),
                             bounds.tries + wp_random_below(random, used),
                             wp_random_below(random, SIZE)};
        uint32_t at = places[wp_random_below(random, 3)] & ~3u;
        uint32_t values[] = {0,
                             UINT32_MAX,
                             INT32_MAX,
                             (uint32_t)wp_random(random),
                             (bounds.tries + wp_random_below(random, used)) & ~7u,
                             at & ~7u,
                             SIZE - wp_random_below(random, 64)};
        memcpy(region + at, &values[wp_random_below(random, WP_COUNT(values))], 4);
    }
}

static void read_and_check(struct wp_collector *collector) {
    struct wp_profile *profile = read_from(collector, NULL, WP_READ_ENDED), *decoded = NULL;
    struct wp_buffer bytes = {0};
    struct wp_error error = {""};
    cr_assert(!wp_profile_encode(profile, false, &bytes, &error), "%s", error.text);
    /* Absurd counts may add up to more than a file can hold, and that is a clear refusal. */
    if (profile->column_count && wp_profile_decode(bytes.data, bytes.size, &decoded, &error))
        cr_assert(strstr(error.text, "add up"), "%s", error.text);
    wp_buffer_free(&bytes);
    wp_profile_free(decoded);
    wp_profile_free(profile);
}

static char *fetched_from, *fetched_to;

static int fetch(size_t offset, size_t size, void *unused) {
    (void)unused;
    cr_assert(offset <= SIZE && size <= SIZE - offset);
    memcpy(fetched_to + offset, fetched_from + offset, size);
    return 0;
}

Test(corrupt, no_damage_crashes_the_reader) {
    const struct wp_store *original = store_with_everything();
    /* Between pages that fault, so that a read outside the store cannot pass. */
    char *fenced =
        mmap(NULL, SIZE + 2 * WP_LARGEST_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *region = wp_pages_private(fenced + WP_LARGEST_PAGE, SIZE);
    fetched_from = region;
    fetched_to = wp_pages_private(NULL, SIZE);
    const char *asked = getenv("FUZZ_ROUNDS");
    long rounds = asked ? strtol(asked, NULL, 10) : 3000, accepted = 0;
    uint64_t random = 4;
    for (long round = 0; round < rounds; round++) {
        memcpy(region, original, SIZE);
        damage(region, original, &random);
        wp_snapshot_mirror(fetched_to, SIZE, fetch, NULL, NULL);
        struct wp_collector *collector = new_collector("100");
        struct wp_store_reader *feed;
        if (!wp_collector_add(collector, region, SIZE, 0, -1, &feed, NULL)) {
            accepted++;
            read_and_check(collector);
            damage(region, original, &random); /* it can change between reads, too */
            wp_collector_tend(collector);
            wp_collector_reclaim(collector, feed, NULL, NULL);
            wp_collector_end(collector, feed, NULL);
            read_and_check(collector);
        }
        wp_collector_free(collector);
    }
    cr_assert(accepted > rounds / 3 && accepted < rounds, "%ld of %ld", accepted, rounds);
}
