/* The parts of a process's memory that are not roots, and a mark for each block in them. Ordinary
 * code. Taking two blocks for one can only hide a leak; cutting one in two could make one up. */
#pragma once

#include "reader/leaks/scan.h"

enum wp_span_kind {
    WP_SPAN_EVEN,       /* blocks of one size, or a single one */
    WP_SPAN_CHUNKS,     /* blocks of any size */
    WP_SPAN_DEAD_STACK, /* below a thread's stack pointer */
    WP_SPAN_IGNORED,    /* an allocator's own records, which point to blocks but do not use them */
};

enum { WP_CHUNK_GRAIN = 16 };

struct wp_heap_span {
    uint64_t start, end;
    enum wp_span_kind kind;
    uint32_t stride;     /* of even blocks; 0 for a single one */
    uint64_t first_mark; /* chunks have one for each grain */
    uint64_t *starts;    /* of chunks, a bit for each grain. It is freed with the spans. */
};

struct wp_spans {
    WP_VEC(struct wp_heap_span) all;
    uint64_t *marks;
    uint64_t lowest, highest;
    uint8_t nearby[1 << 16]; /* by a hash of an address's upper bits: may a span be there? */
};

struct wp_block {
    uint64_t start, end;
};

/* Sorts the spans, and gives a span of its own to each sample that lies in none. Returns how many
 * samples that is. The functions below come after this. */
uint64_t wp_spans_seal(struct wp_spans *spans, struct wp_leak_scan *scan);
void wp_spans_free(struct wp_spans *spans);

enum { WP_NEARBY_SHIFT = 24 };

WP_INLINE size_t wp_spans_nearby_slot(uint64_t address) {
    return (uint32_t)((uint32_t)(address >> WP_NEARBY_SHIFT) * UINT32_C(2654435761)) >> 16;
}

/* It may say yes wrongly, never no. */
WP_INLINE bool wp_spans_may_hold(const struct wp_spans *spans, uint64_t address) {
    return address - spans->lowest <= spans->highest - spans->lowest &&
           spans->nearby[wp_spans_nearby_slot(address)];
}

/* The span that holds the address or, failing that, ends at it. NULL if there is none. */
const struct wp_heap_span *wp_spans_find(const struct wp_spans *spans, uint64_t address);

/* These are for an address within the span. */
struct wp_block wp_span_block(const struct wp_heap_span *span, uint64_t address);
bool wp_span_begins_chunk(const struct wp_heap_span *span, uint64_t address);
bool wp_spans_is_marked(const struct wp_spans *spans, const struct wp_heap_span *span,
                        uint64_t address);
void wp_spans_mark(struct wp_spans *spans, const struct wp_heap_span *span, struct wp_block block);
