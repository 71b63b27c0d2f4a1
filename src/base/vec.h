/* Growable arrays. Ordinary code. A zeroed one is empty; release it with free(vec.items). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define WP_VEC(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `extra` more items; false when memory ran out. Items may move. */
#define wp_vec_reserve(vec, extra)                                                                 \
    ((vec)->capacity - (vec)->count >= (size_t)(extra) ||                                          \
     wp_vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count, (extra), sizeof *(vec)->items))

/* Appends one item; false when memory ran out. */
#define wp_vec_push(vec, ...)                                                                      \
    (wp_vec_reserve(vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

/* Grows to at least `wanted` items, the new ones zeroed; false when memory ran out. */
#define wp_vec_extend_to(vec, wanted)                                                              \
    wp_vec_zero_fill(&(vec)->items, &(vec)->capacity, &(vec)->count, (wanted), sizeof *(vec)->items)

bool wp_vec_grow(void *items_address, size_t *capacity, size_t count, size_t extra, size_t size);
bool wp_vec_zero_fill(void *items_address, size_t *capacity, size_t *count, size_t wanted,
                      size_t size);
