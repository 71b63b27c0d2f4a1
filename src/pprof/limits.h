/* What a profile read from outside may hold. docs/formats.md states the same limits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "pprof/profile.h"

enum {
    WP_MAX_INPUT_BYTES = 1 << 30,  /* of anything that is held in memory whole, decompressed */
    WP_MAX_RECORD_BYTES = 4 << 20, /* of one line of text, or one field of a pprof file */
    WP_MAX_DEPTH = 16384,          /* of a stack, inline frames included */
    WP_MAX_COMMENTS = 10000,
    /* Past WP_FREE_EXPANSION_BYTES, gzip data may not expand more than this many times. */
    WP_MAX_EXPANSION = 200,
    WP_FREE_EXPANSION_BYTES = 32 << 20,
};

/* Each column's sum of magnitudes. While it fits in 63 bits, so does any sum that a view takes. */
struct wp_sizes {
    uint64_t magnitudes[WP_MAX_COLUMNS];
};

/* Adds to values[column], or returns false when the column's total would not fit. */
WP_INLINE bool wp_sizes_add(struct wp_sizes *totals, int64_t *values, size_t column,
                            int64_t value) {
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (magnitude > INT64_MAX - totals->magnitudes[column])
        return false;
    totals->magnitudes[column] += magnitude;
    values[column] += value;
    return true;
}
