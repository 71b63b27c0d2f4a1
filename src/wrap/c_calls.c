#include <string.h>

#include "wrap/wrap.h"

const char wick_private_wrapped = 1;

WP_WRAP_ALLOCATION(malloc, "malloc", (size_t size), (size), size)
WP_WRAP_ALLOCATION(calloc, "calloc", (size_t count, size_t size), (count, size), (count * size))
WP_WRAP_ALLOCATION(aligned_alloc, "aligned_alloc", (size_t align, size_t size), (align, size), size)
WP_WRAP_ALLOCATION(memalign, "memalign", (size_t align, size_t size), (align, size), size)
WP_WRAP_ALLOCATION(valloc, "valloc", (size_t size), (size), size)
WP_WRAP_ALLOCATION(strdup, "strdup", (const char *text), (text), strlen(text) + 1)
WP_WRAP_ALLOCATION(strndup, "strndup", (const char *text, size_t most), (text, most),
                   strnlen(text, most) + 1)
WP_WRAP_FREE(free, "free", (void *block), (block))

WP_WRAP(int, posix_memalign, "posix_memalign", (void **block, size_t align, size_t size)) {
    int result = WP_UNCOUNTED(real_posix_memalign(block, align, size));
    if (!result)
        wick_private_allocated(*block, size);
    return result;
}

WP_WRAP(void *, realloc, "realloc", (void *block, size_t size)) {
    return wick_private_resize((wick_private_resizer *)(void (*)(void))real_realloc, block, size,
                               0);
}

WP_WRAP(void *, reallocarray, "reallocarray", (void *block, size_t count, size_t size)) {
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? real_reallocarray(block, count, size)
                                                       : wrap_realloc(block, bytes);
}
