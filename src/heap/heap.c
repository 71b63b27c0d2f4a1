#include "heap/heap.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/sample_types.h"
#include "heap/poisson.h"
#include "heap/sampling.h"
#include "host/sample.h"

static _Atomic uint32_t recorded_types, sample_rate;
static atomic_flag maintaining = ATOMIC_FLAG_INIT;

bool wp_heap_draw(size_t size) {
    uint32_t rate = atomic_load_explicit(&sample_rate, memory_order_relaxed);
    wp_tls.heap_latest = 0;
    if (rate <= 1) {
        wp_tls.heap_countdown = 0;
        return true;
    }
    uint64_t *random = wp_thread_random();
    if (!wp_tls.heap_primed) {
        wp_tls.heap_primed = true;
        uint64_t gap = wp_poisson_gap(rate, random);
        if (gap > size) {
            wp_tls.heap_countdown = (size_t)WP_MIN(gap - size, SIZE_MAX);
            return false;
        }
    }
    uint64_t gap = wp_poisson_gap(rate, random);
    wp_tls.heap_countdown = (size_t)WP_MIN(gap, SIZE_MAX);
    return true;
}

static void uncount(uint64_t address, void *unused) {
    (void)unused;
    wp_filter_remove(wp_current_filter, (uintptr_t)address);
}

static void keep_live(struct wp_store *store, void *block, const struct wp_live_sample *sample) {
    if (!wp_live_add(store, (uintptr_t)block, sample))
        return;
    wp_filter_add((uintptr_t)block);
    if ((!wp_live_crowded(store) && !wp_filter_crowded(store)) ||
        atomic_flag_test_and_set(&maintaining))
        return;
    if (wp_live_crowded(store))
        wp_live_thin(store, uncount, NULL);
    if (wp_filter_crowded(store))
        wp_filter_grow(store);
    atomic_flag_clear(&maintaining);
}

/* Any allocation changes the countdown or draws a new one, so a block whose mark is still the
 * thread's latest is temporary. The counter tells it from another thread's at the same address. */
static uint64_t mark_of(const void *block, wp_handle counter, size_t countdown) {
    return wp_hash_word(wp_hash_word(wp_hash_word(0, counter), (uintptr_t)block), countdown) | 1;
}

static void count_temporary(const struct wp_live_sample *sample) {
    struct wp_store *store = wp_process->store;
    if (!store || !(recorded_types & WICK_TEMPORARY_OBJECTS))
        return;
    uint64_t bytes = sample->bytes | 1, weight = wp_live_weight(bytes, sample->floor);
    uint64_t objects =
        weight == bytes ? sample->objects
                        : wp_random_quotient(wp_thread_random(), sample->objects * weight, bytes);
    wp_sample_add(store, wp_tls.thread,
                  wp_store_regroup(store, sample->counter, WP_GROUP_TEMPORARY), objects, 0);
}

/* The bits below the clock's resolution tell the block from others, also in a child's copy. */
static uint64_t time_of_birth(uint64_t *random) {
    enum { RANDOM_BITS = 22 };
    return wp_clock(CLOCK_REALTIME_COARSE) ^ wp_random(random) >> (64 - RANDOM_BITS);
}

void *wp_heap_record(void *block, size_t size) {
    static const struct wp_subject subject = {.group = WP_GROUP_HEAP};
    wp_handle counter = block && recorded_types ? wp_sample_caller(&subject) : 0;
    if (!counter)
        return block;
    struct wp_store *store = wp_process->store;
    uint32_t types = recorded_types;
    uint64_t *random = wp_thread_random();
    struct wp_weight weight = wp_poisson_weight(size, sample_rate, random);
    wp_sample_add(store, wp_tls.thread, counter, types & WICK_ALLOC_OBJECTS ? weight.objects : 0,
                  types & WICK_ALLOC_SPACE ? weight.bytes : 0);
    if (types & WP_LIVE_TABLE_TYPES) {
        /* Still there if its last owner freed it by a way that we do not see. */
        if (wp_filter_may_hold(block))
            wp_heap_forget(block, NULL);
        keep_live(store, block,
                  &(struct wp_live_sample){.bytes = weight.bytes,
                                           .objects = weight.objects,
                                           .counter = counter,
                                           .rank = wp_live_rank(weight.bytes, wp_random(random)),
                                           .size = (uint32_t)WP_MIN(size, (size_t)UINT32_MAX),
                                           .born = time_of_birth(random)});
        wp_tls.heap_latest = mark_of(block, counter, wp_tls.heap_countdown);
    }
    return block;
}

bool wp_heap_forget(void *block, struct wp_live_sample *sample) {
    struct wp_store *store = wp_process_store();
    wp_filter filter = wp_current_filter;
    if (!store || !block || !(recorded_types & WP_LIVE_TABLE_TYPES) ||
        !wp_live_remove(store, (uintptr_t)block, sample))
        return false;
    wp_filter_remove(filter, (uintptr_t)block);
    return true;
}

bool wp_heap_freeing(void *block) {
    struct wp_live_sample sample;
    bool was_live = wp_heap_forget(block, &sample);
    if (was_live && wp_tls.heap_latest == mark_of(block, sample.counter, wp_tls.heap_countdown))
        count_temporary(&sample);
    return was_live;
}

void wp_resize_begin(struct wp_resize *resize, void *block, size_t size, bool due) {
    resize->was_live = wp_filter_may_hold(block) && wp_heap_forget(block, &resize->old);
    /* The new block has been counted down already. */
    resize->was_latest =
        resize->was_live &&
        wp_tls.heap_latest == mark_of(block, resize->old.counter, wp_tls.heap_countdown + size);
    resize->sampled = due && wp_heap_draw(size);
}

void wp_resize_end(const struct wp_resize *resize, void *block, void *now, size_t size,
                   bool freed) {
    if (resize->was_live && !freed && wp_process->store)
        keep_live(wp_process->store, block, &resize->old);
    if (resize->was_latest && freed)
        count_temporary(&resize->old);
    if (resize->sampled)
        wp_heap_record(now, size);
}

static void restart_countdown(struct wp_tls *tls) {
    tls->heap_countdown = 0;
    tls->heap_primed = false;
}

/* A countdown from while the hooks were off would skip samples. */
static void restart_countdowns(void) {
    restart_countdown(&wp_tls);
    WP_EACH_THREAD (thread) {
        struct wp_tls *tls = wp_thread_borrow_tls(thread);
        if (tls) {
            restart_countdown(tls);
            wp_thread_return_tls(thread, tls);
        }
    }
}

bool wp_heap_prepare(uint32_t rate) {
    sample_rate = rate;
    return wp_current_filter || wp_filter_reset();
}

void wp_heap_forget_all(void) {
    if (wp_process->store)
        wp_live_clear(wp_process->store, uncount, NULL);
}

void wp_heap_set_types(uint32_t types) {
    if ((types & WP_LIVE_TABLE_TYPES) && !(recorded_types & WP_LIVE_TABLE_TYPES))
        wp_heap_forget_all(); /* frees were missed meanwhile */
    if (types && !recorded_types)
        restart_countdowns();
    if (((types ^ recorded_types) & WICK_PEAK_SPACE) && wp_process->store)
        wp_live_follow_peak(wp_process->store, types & WICK_PEAK_SPACE);
    recorded_types = types;
}

void wp_heap_forked(void) {
    atomic_flag_clear(&maintaining);
    restart_countdown(&wp_tls);
    if (wp_current_filter)
        wp_filter_reset();
}

static void count_inherited(uint64_t address, void *unused) {
    (void)unused;
    wp_filter_add((uintptr_t)address);
}

void wp_heap_restart(void) {
    struct wp_store *store = wp_process->store;
    if (store->live_count)
        wp_live_each(store, count_inherited, NULL);
    if (wp_filter_crowded(store))
        wp_filter_grow(store);
    wp_live_follow_peak(store, recorded_types & WICK_PEAK_SPACE);
}
