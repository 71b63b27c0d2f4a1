/* The sample types by name. A set of them is a mask of WICK_ flags. Ordinary code. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <wickprof.h>

#include "base/error.h"

/* Type i has the flag 1 << i. */
enum wp_type {
    WP_CPU,
    WP_ALLOC_OBJECTS,
    WP_ALLOC_SPACE,
    WP_INUSE_OBJECTS,
    WP_INUSE_SPACE,
    WP_MUTEX_COUNT,
    WP_MUTEX_DURATION,
    WP_BLOCK_COUNT,
    WP_BLOCK_DURATION,
    WP_WALL,
    WP_THREADS,
    WP_TYPE_COUNT
};

#define WP_ALLOC_TYPES (WICK_ALLOC_OBJECTS | WICK_ALLOC_SPACE)
#define WP_INUSE_TYPES (WICK_INUSE_OBJECTS | WICK_INUSE_SPACE)
#define WP_GAUGE_TYPES (WP_INUSE_TYPES | WICK_THREADS)

struct wp_type_info {
    const char *name, *unit;
};

extern const struct wp_type_info wp_type_info[WP_TYPE_COUNT];

/* The flags of one type or group name, or 0. */
uint32_t wp_types_named(const char *name, size_t length);

/* Reads a list such as "cpu,heap". */
int wp_types_parse(const char *list, uint32_t *types, struct wp_error *error);

/* Writes the shortest such list and returns `text`. */
const char *wp_types_format(uint32_t types, char *text, size_t size);
