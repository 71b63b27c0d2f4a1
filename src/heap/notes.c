/* The API through which the host tells of blocks that it hands out itself. Hook-safe. */
#include <wickprof.h>

#include "base/hash.h"
#include "base/sample_types.h"
#include "heap/heap.h"
#include "heap/sampling.h"
#include "wrap/private.h"

/* A stretch of addresses has 2^bits bytes, and 2^PART_BITS parts. */
enum { LONGEST_BITS = 20, PART_BITS = 4, TABLE_BITS = 18 };

static _Atomic bool sees_allocations, sees_frees;

/* Which stretches of addresses may hold a noted block that was sampled. A full count stays so. */
static _Atomic uint8_t in_stretch[1 << TABLE_BITS];

static _Atomic uint8_t *count_for(uintptr_t address, unsigned bits) {
    return &in_stretch[wp_hash_word(bits, address >> bits) >> (64 - TABLE_BITS)];
}

static void change_counts(const void *block, int by) {
    for (unsigned bits = LONGEST_BITS; bits; bits -= PART_BITS) {
        _Atomic uint8_t *count = count_for((uintptr_t)block, bits);
        for (uint8_t seen = *count;
             seen != UINT8_MAX && seen + by >= 0 &&
             !atomic_compare_exchange_weak(count, &seen, (uint8_t)(seen + by));) {
        }
    }
}

void wp_heap_set_notes(uint32_t types) {
    sees_frees = types & WP_LIVE_TABLE_TYPES;
    sees_allocations = types != 0;
}

static WP_NOINLINE void note_due(void *block, size_t size) {
    if (wp_heap_draw(size) && wp_heap_record(block, size) && sees_frees &&
        wp_filter_may_hold(block))
        change_counts(block, 1);
}

void wick_note_alloc(void *block, size_t size) {
    if (atomic_load_explicit(&sees_allocations, memory_order_relaxed) && wp_heap_due(size))
        note_due(block, size);
}

static WP_NOINLINE void free_maybe_live(void *block) {
    if (wp_heap_freeing(block))
        change_counts(block, -1);
}

void wick_note_free(void *block) {
    if (atomic_load_explicit(&sees_frees, memory_order_relaxed) &&
        WP_UNLIKELY(wp_filter_may_hold(block)))
        free_maybe_live(block);
}

/* It looks into the parts of a stretch only if that has a count. */
void wick_note_free_all(void *start, size_t size) {
    uintptr_t at = (uintptr_t)start, end = at + WP_MIN(size, UINTPTR_MAX - at);
    for (unsigned bits = LONGEST_BITS; sees_frees && at < end;) {
        if (bits && *count_for(at, bits)) {
            bits -= PART_BITS;
            continue;
        }
        if (!bits)
            wick_note_free((void *)at);
        at = WP_MIN(at | (((uintptr_t)1 << bits) - 1), end - 1) + 1;
        bits = WP_MIN((unsigned)__builtin_ctzl(at) / PART_BITS * PART_BITS, (unsigned)LONGEST_BITS);
    }
}

size_t wick_backing_begin(void) {
    size_t countdown = wp_tls.heap_countdown;
    wp_tls.heap_countdown = SIZE_MAX;
    return countdown;
}

void wick_backing_end(size_t begun) {
    wp_tls.heap_countdown = begun;
}

#pragma weak wick_private_wrapped

bool wp_heap_is_wrapped(void) {
    return &wick_private_wrapped;
}

void *wick_private_allocated(void *block, size_t size) {
    return sees_allocations && wp_heap_due(size) && wp_heap_draw(size) ? wp_heap_record(block, size)
                                                                       : block;
}

void wick_private_freeing(void *block) {
    if (sees_frees && WP_UNLIKELY(wp_filter_may_hold(block)))
        wp_heap_freeing(block);
}

void *wick_private_resize(wick_private_resizer *real, void *block, size_t size, int flags) {
    if (!sees_allocations)
        return real(block, size, flags);
    struct wp_resize resize;
    wp_resize_begin(&resize, block, size, wp_heap_due(size));
    size_t begun = wick_backing_begin();
    void *now = real(block, size, flags);
    wick_backing_end(begun);
    wp_resize_end(&resize, block, now, size, now || !size);
    return now;
}
