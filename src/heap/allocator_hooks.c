/* What an allocator may provide besides malloc, without calling it: C++'s operators, jemalloc's
 * extended API, C23's sized frees and string copies. The C++ library's own operators call malloc,
 * and need no hook. Exporting mallocx would fool hosts that probe for jemalloc, and exporting
 * operator new would override a plugin's own, so these are patched in. */
#include <string.h>

#include "heap/sampling.h"

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

#define OPERATORS(new, delete, name)                                                               \
    WP_PATCHED_ALLOCATION_HOOK(new SIZE, new_##name, (size_t size), (size), size)                  \
    WP_PATCHED_ALLOCATION_HOOK(new SIZE NOTHROW, new_nothrow_##name, (size_t size, void *tag),     \
                               (size, tag), size)                                                  \
    WP_PATCHED_ALLOCATION_HOOK(new SIZE ALIGNED, new_aligned_##name, (size_t size, size_t align),  \
                               (size, align), size)                                                \
    WP_PATCHED_ALLOCATION_HOOK(new SIZE ALIGNED NOTHROW, new_aligned_nothrow_##name,               \
                               (size_t size, size_t align, void *tag), (size, align, tag), size)   \
    WP_PATCHED_FREE_HOOK(delete, delete_##name, (void *block), (block))                            \
    WP_PATCHED_FREE_HOOK(delete SIZE, delete_sized_##name, (void *block, size_t size),             \
                         (block, size))                                                            \
    WP_PATCHED_FREE_HOOK(delete NOTHROW, delete_nothrow_##name, (void *block, void *tag),          \
                         (block, tag))                                                             \
    WP_PATCHED_FREE_HOOK(delete ALIGNED, delete_aligned_##name, (void *block, size_t align),       \
                         (block, align))                                                           \
    WP_PATCHED_FREE_HOOK(delete SIZE ALIGNED, delete_sized_aligned_##name,                         \
                         (void *block, size_t size, size_t align), (block, size, align))           \
    WP_PATCHED_FREE_HOOK(delete ALIGNED NOTHROW, delete_aligned_nothrow_##name,                    \
                         (void *block, size_t align, void *tag), (block, align, tag))

OPERATORS("_Znw", "_ZdlPv", object)
OPERATORS("_Zna", "_ZdaPv", array)

WP_PATCHED_FREE_HOOK("free_sized", free_sized, (void *block, size_t size), (block, size))
WP_PATCHED_FREE_HOOK("free_aligned_sized", free_aligned_sized,
                     (void *block, size_t align, size_t size), (block, align, size))

WP_PATCHED_ALLOCATION_HOOK("strdup", copy_string, (const char *text), (text),
                           (text ? strlen(text) + 1 : 0))
WP_PATCHED_ALLOCATION_HOOK("strndup", copy_prefix, (const char *text, size_t most), (text, most),
                           (text ? strnlen(text, most) + 1 : 0))

WP_PATCHED_ALLOCATION_HOOK("mallocx", mallocx, (size_t size, int flags), (size, flags), size)
WP_PATCHED_FREE_HOOK("dallocx", dallocx, (void *block, int flags), (block, flags))
WP_PATCHED_FREE_HOOK("sdallocx", sdallocx, (void *block, size_t size, int flags),
                     (block, size, flags))

WP_HOOK_PATCHED("rallocx", WP_HOOKS_ALLOCATION, void *, rallocx,
                (void *block, size_t size, int flags), (block, size, flags)) {
    struct wp_resize resize;
    wp_resize_begin(&resize, block, size, wp_heap_due(size));
    void *now = WP_REAL(rallocx)(block, size, flags);
    wp_resize_end(&resize, block, now, size, now);
    return now;
}

/* It resizes in place and returns the size that the block has now, which is too small if it failed.
 */
WP_HOOK_PATCHED("xallocx", WP_HOOKS_ALLOCATION, size_t, xallocx,
                (void *block, size_t size, size_t extra, int flags), (block, size, extra, flags)) {
    size_t now = WP_REAL(xallocx)(block, size, extra, flags);
    if (now >= size) {
        struct wp_resize resize;
        wp_resize_begin(&resize, block, now, wp_heap_due(now));
        wp_resize_end(&resize, block, block, now, true);
    }
    return now;
}
