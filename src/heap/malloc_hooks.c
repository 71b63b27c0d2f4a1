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

WP_ALLOCATION_HOOK(malloc, (size_t size), (size), size)
/* A product that overflows makes the call fail, and then nothing is recorded. */
WP_ALLOCATION_HOOK(calloc, (size_t count, size_t size), (count, size), (count * size))
WP_ALLOCATION_HOOK(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
WP_ALLOCATION_HOOK(memalign, (size_t alignment, size_t size), (alignment, size), size)
WP_ALLOCATION_HOOK(valloc, (size_t size), (size), size)
#ifdef __GLIBC__
WP_ALLOCATION_HOOK(pvalloc, (size_t size), (size), size)
#endif
WP_FREE_HOOK(free, (void *block), (block))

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

/* Some allocators make this of realloc and some do not, so go that way always, and count once. */
WP_HOOK(WP_HOOKS_ALLOCATION, void *, reallocarray, (void *block, size_t count, size_t size),
        (block, count, size)) {
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes))
        return WP_HOOKED(realloc)(block, bytes);
    errno = ENOMEM;
    return NULL;
}
