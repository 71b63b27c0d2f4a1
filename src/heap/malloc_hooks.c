/* The C library's allocation calls, whichever allocator provides them. */
#include <errno.h>

#ifndef __GLIBC__
/* musl makes calloc and the aligned calls of one another, through our hooks. Holding the countdown
 * meanwhile counts each block once. */
#define WP_FORWARD_ALLOCATION(function, arguments)                                                 \
    ({                                                                                             \
        __auto_type left = wp_tls.heap_countdown;                                                  \
        wp_tls.heap_countdown = SIZE_MAX;                                                          \
        __auto_type forwarded = WP_REAL(function) arguments;                                       \
        wp_tls.heap_countdown = left;                                                              \
        forwarded;                                                                                 \
    })
#endif

#include "heap/sampling.h"
#include "hook/late.h"

/* malloc and free are too hot for a second indirect jump, so their entries hold the fast paths.
 * While malloc's hook is off the countdown still runs, and looks at the hook this often. */
enum { BYTES_BETWEEN_LOOKS = 64 << 10 };

static void *malloc_due(size_t size);
WP_HOOK_WITHOUT_ENTRY(NULL, WP_HOOKS_ALLOCATION, void *, malloc, (size_t size), (size))
WP_ALLOCATION_BODY(malloc, (size_t size), (size), size)

static WP_NOINLINE void *malloc_counted_down(size_t size) {
    if (WP_HOOK_IS_ON(malloc))
        return malloc_due(size);
    /* Nobody could restart the countdown of a thread that is older than a late hook. */
    wp_tls.heap_countdown = malloc_hook.resolved && !wp_hooks_are_late ? BYTES_BETWEEN_LOOKS : 0;
    wp_tls.heap_primed = false;
    return WP_HOOKED(malloc)(size);
}

void *wp_entry_malloc(size_t size) {
    if (wp_heap_due(size))
        return malloc_counted_down(size);
    return WP_REAL(malloc)(size);
}

static void free_maybe_live(void *block);
WP_HOOK_WITHOUT_ENTRY(NULL, WP_HOOKS_FREE, void, free, (void *block), (block))
WP_FREE_BODY(free, (void *block), (block))

__attribute__((flatten)) void wp_entry_free(void *block) {
    if (WP_UNLIKELY(!WP_HOOK_IS_ON(free)))
        return WP_HOOKED(free)(block);
    free_body(block);
}
/* A product that overflows makes the call fail, and then nothing is recorded. */
WP_ALLOCATION_HOOK(calloc, (size_t count, size_t size), (count, size), (count * size))
WP_ALLOCATION_HOOK(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
WP_ALLOCATION_HOOK(memalign, (size_t alignment, size_t size), (alignment, size), size)
WP_ALLOCATION_HOOK(valloc, (size_t size), (size), size)
#ifdef __GLIBC__
WP_ALLOCATION_HOOK(pvalloc, (size_t size), (size), size)
#endif

WP_HOOK(WP_HOOKS_ALLOCATION, int, posix_memalign, (void **block, size_t alignment, size_t size),
        (block, alignment, size)) {
    if (!wp_heap_due(size) || !wp_heap_draw(size))
        return WP_FORWARD_ALLOCATION(posix_memalign, (block, alignment, size));
    int result = WP_FORWARD_ALLOCATION(posix_memalign, (block, alignment, size));
    if (!result)
        wp_heap_record(*block, size);
    return result;
}

static void *realloc_watched(void *block, size_t size, bool due);

WP_HOOK(WP_HOOKS_ALLOCATION, void *, realloc, (void *block, size_t size), (block, size)) {
    if (wp_heap_due(size))
        return realloc_watched(block, size, true);
    if (WP_UNLIKELY(wp_filter_may_hold(block)))
        return realloc_watched(block, size, false);
    return WP_REAL(realloc)(block, size);
}

static WP_NOINLINE void *realloc_watched(void *block, size_t size, bool due) {
    struct wp_resize resize;
    wp_resize_begin(&resize, block, size, due);
    void *now = WP_REAL(realloc)(block, size);
    wp_resize_end(&resize, block, now, size, now || !size);
    return now;
}

/* Some allocators make this of realloc and some do not. Either way it counts once. */
WP_HOOK(WP_HOOKS_ALLOCATION, void *, reallocarray, (void *block, size_t count, size_t size),
        (block, count, size)) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return WP_REAL(reallocarray)(block, count, size);
    if (!WP_HOOK_IS_SHARED(reallocarray))
        return WP_HOOKED(realloc)(block, bytes);
    struct wp_resize resize;
    wp_resize_begin(&resize, block, bytes, wp_heap_due(bytes));
    size_t left = wp_tls.heap_countdown;
    wp_tls.heap_countdown = SIZE_MAX;
    void *now = WP_REAL(reallocarray)(block, count, size);
    wp_tls.heap_countdown = left;
    wp_resize_end(&resize, block, now, bytes, now || !bytes);
    return now;
}
