/* A member of its own, so that a C program needs none of the real ones. */
#include "wrap/wrap.h"

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

#define OPERATORS(new, delete, name)                                                               \
    WP_WRAP_ALLOCATION(new_##name, new SIZE, (size_t size), (size), size)                          \
    WP_WRAP_ALLOCATION(new_nothrow_##name, new SIZE NOTHROW, (size_t size, void *tag),             \
                       (size, tag), size)                                                          \
    WP_WRAP_ALLOCATION(new_aligned_##name, new SIZE ALIGNED, (size_t size, size_t align),          \
                       (size, align), size)                                                        \
    WP_WRAP_ALLOCATION(new_aligned_nothrow_##name, new SIZE ALIGNED NOTHROW,                       \
                       (size_t size, size_t align, void *tag), (size, align, tag), size)           \
    WP_WRAP_FREE(delete_##name, delete, (void *block), (block))                                    \
    WP_WRAP_FREE(delete_sized_##name, delete SIZE, (void *block, size_t size), (block, size))      \
    WP_WRAP_FREE(delete_nothrow_##name, delete NOTHROW, (void *block, void *tag), (block, tag))    \
    WP_WRAP_FREE(delete_aligned_##name, delete ALIGNED, (void *block, size_t align),               \
                 (block, align))                                                                   \
    WP_WRAP_FREE(delete_sized_aligned_##name, delete SIZE ALIGNED,                                 \
                 (void *block, size_t size, size_t align), (block, size, align))                   \
    WP_WRAP_FREE(delete_aligned_nothrow_##name, delete ALIGNED NOTHROW,                            \
                 (void *block, size_t align, void *tag), (block, align, tag))

OPERATORS("_Znw", "_ZdlPv", object)
OPERATORS("_Zna", "_ZdaPv", array)
