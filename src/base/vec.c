#include "base/vec.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

bool wp_vec_grow(void *items_address, size_t *capacity, size_t count, size_t extra, size_t size) {
    size_t needed;
    if (__builtin_add_overflow(count, extra, &needed) || needed > SIZE_MAX / 4 / size)
        return false;
    size_t grown = WP_MAX(needed, *capacity + *capacity / 2 + 8);
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = realloc(items, grown * size);
    if (!items)
        return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

bool wp_vec_zero_fill(void *items_address, size_t *capacity, size_t *count, size_t wanted,
                      size_t size) {
    if (wanted <= *count)
        return true;
    if (wanted > *capacity && !wp_vec_grow(items_address, capacity, *count, wanted - *count, size))
        return false;
    char *items;
    memcpy(&items, items_address, sizeof items);
    memset(items + *count * size, 0, (wanted - *count) * size);
    *count = wanted;
    return true;
}
