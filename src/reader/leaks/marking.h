/* Follows pointers from roots through blocks. A pointer is any word, aligned or not and whatever
 * its top 16 bits, that lies within a block or just past it. Ordinary code. */
#pragma once

#include "reader/leaks/spans.h"

struct wp_marking {
    struct wp_leak_scan *scan;
    struct wp_spans *spans;
    WP_VEC(struct wp_block) pending;
    size_t cleared; /* the samples before this one are marked */
};

enum wp_root_kind {
    WP_ROOT_PLAIN,
    WP_ROOT_C_LIBRARY, /* its pointers to chunks' headers are malloc's, and keep nothing */
    WP_ROOT_IN_USE,    /* by running code, which may hold only a header, or only an end */
};

void wp_mark_from_bytes(struct wp_marking *marking, const void *bytes, size_t size,
                        enum wp_root_kind kind);
void wp_mark_from_range(struct wp_marking *marking, struct wp_block range, enum wp_root_kind kind);

/* Whether no pointer to the sample has been found so far. */
bool wp_marking_lacks(const struct wp_marking *marking, const struct wp_snapshot_block *sample);
