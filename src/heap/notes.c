/* The API through which the host tells of blocks that it hands out itself. Hook-safe. */
#include <wickprof.h>

#include "base/sample_types.h"
#include "heap/heap.h"
#include "heap/sampling.h"
#include "wrap/private.h"

enum { STRETCH = 4096, STRETCH_BITS = 14 };

static _Atomic bool sees_allocations, sees_frees;

/* Which stretches of addresses may hold a noted block that was sampled. A full count stays so. */
static _Atomic uint8_t in_stretch[1 << STRETCH_BITS];

static _Atomic uint8_t *count_for(uintptr_t address) {
    return &in_stretch[(uint64_t)(address / STRETCH) * WP_HASH_MULTIPLIER >> (64 - STRETCH_BITS)];
}

static void change_count(const void *block, int by) {
    _Atomic uint8_t *count = count_for((uintptr_t)block);
    for (uint8_t seen = *count;
         seen != UINT8_MAX && seen + by >= 0 &&
         !atomic_compare_exchange_weak(count, &seen, (uint8_t)(seen + by));) {
    }
}

void wp_heap_set_notes(uint32_t types) {
    sees_frees = types & WP_LIVE_TABLE_TYPES;
    sees_allocations = types != 0;
}

static WP_NOINLINE void note_due(void *block, size_t size) {
    if (wp_heap_draw(size) && wp_heap_record(block, size) && sees_frees &&
        wp_filter_may_hold(block))
        change_count(block, 1);
}

void wick_note_alloc(void *block, size_t size) {
    if (atomic_load_explicit(&sees_allocations, memory_order_relaxed) && wp_heap_due(size))
        note_due(block, size);
}

static WP_NOINLINE void free_maybe_live(void *block) {
    if (wp_heap_freeing(block))
        change_count(block, -1);
}

void wick_note_free(void *block) {
    if (atomic_load_explicit(&sees_frees, memory_order_relaxed) &&
        WP_UNLIKELY(wp_filter_may_hold(block)))
        free_maybe_live(block);
}

void wick_note_free_all(void *start, size_t size) {
    uintptr_t end = (uintptr_t)start + size;
    for (uintptr_t at = (uintptr_t)start; sees_frees && at < end;) {
        uintptr_t next = at + WP_MIN(STRETCH - at % STRETCH, end - at);
        for (_Atomic uint8_t *count = count_for(at); at < next && *count; at++)
            wick_note_free((void *)at);
        at = next;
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
