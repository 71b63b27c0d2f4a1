#include "reader/leaks/spans.h"

#include <errno.h>
#include <stdlib.h>

static int by_start(const void *left, const void *right) {
    const struct wp_heap_span *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Of two that overlap, the second goes. */
static void sort(struct wp_spans *spans) {
    size_t kept = 0;
    if (spans->all.count)
        qsort(spans->all.items, spans->all.count, sizeof *spans->all.items, by_start);
    for (size_t i = 0; i < spans->all.count; i++) {
        struct wp_heap_span span = spans->all.items[i];
        if (span.start < span.end && (!kept || spans->all.items[kept - 1].end <= span.start))
            spans->all.items[kept++] = span;
        else
            free(span.starts);
    }
    spans->all.count = kept;
}

static const struct wp_heap_span *last_from(const struct wp_spans *spans, size_t count,
                                            uint64_t address) {
    const struct wp_heap_span *span = spans->all.items;
    if (!count || span->start > address)
        return NULL;
    for (size_t half; (half = count / 2); count -= half)
        span += span[half].start <= address ? half : 0;
    return span;
}

static uint64_t mark_of(const struct wp_heap_span *span, uint64_t address) {
    uint64_t grain = span->kind == WP_SPAN_CHUNKS ? WP_CHUNK_GRAIN : span->stride;
    return span->first_mark + (grain ? (address - span->start) / grain : 0);
}

uint64_t wp_spans_seal(struct wp_spans *spans, struct wp_leak_scan *scan) {
    sort(spans);
    size_t known = spans->all.count;
    for (size_t i = 0; i < scan->samples.count; i++) {
        const struct wp_snapshot_block *sample = &scan->samples.items[i];
        const struct wp_heap_span *span = last_from(spans, known, sample->address);
        if (!span || span->end <= sample->address)
            wp_leak_scan_push(scan, &spans->all,
                              (struct wp_heap_span){.start = sample->address,
                                                    .end = sample->address + sample->size});
    }
    uint64_t alone = spans->all.count - known, marks = 0;
    sort(spans);
    for (size_t i = 0; i < spans->all.count; i++) {
        struct wp_heap_span *span = &spans->all.items[i];
        span->first_mark = marks;
        marks = mark_of(span, span->end - 1) + 1;
        spans->lowest = spans->all.items[0].start;
        spans->highest = span->end;
        for (uint64_t at = span->start >> WP_NEARBY_SHIFT; at <= span->end >> WP_NEARBY_SHIFT; at++)
            spans->nearby[wp_spans_nearby_slot(at << WP_NEARBY_SHIFT)] = 1;
    }
    if (wp_leak_scan_spend(scan, marks / 8) &&
        !(spans->marks = calloc((size_t)(marks / 64 + 1), sizeof *spans->marks)))
        scan->problem = ENOMEM;
    return alone;
}

void wp_spans_free(struct wp_spans *spans) {
    for (size_t i = 0; i < spans->all.count; i++)
        free(spans->all.items[i].starts);
    free(spans->all.items);
    free(spans->marks);
}

const struct wp_heap_span *wp_spans_find(const struct wp_spans *spans, uint64_t address) {
    const struct wp_heap_span *span = last_from(spans, spans->all.count, address);
    return span && address <= span->end ? span : NULL;
}

static struct wp_block chunk_around(const struct wp_heap_span *span, uint64_t address) {
    uint64_t grain = (address - span->start) / WP_CHUNK_GRAIN,
             grains = (span->end - span->start) / WP_CHUNK_GRAIN;
    uint64_t low = grain / 64, high = low, up_to = UINT64_MAX >> (63 - grain % 64);
    uint64_t below = span->starts[low] & up_to, above = span->starts[high] & ~up_to;
    while (!below) /* the first grain is a start */
        below = span->starts[--low];
    while (!above && ++high * 64 < grains)
        above = span->starts[high];
    uint64_t first = low * 64 + 63 - (uint64_t)__builtin_clzll(below),
             next = above ? high * 64 + (uint64_t)__builtin_ctzll(above) : grains;
    return (struct wp_block){span->start + first * WP_CHUNK_GRAIN,
                             span->start + next * WP_CHUNK_GRAIN};
}

struct wp_block wp_span_block(const struct wp_heap_span *span, uint64_t address) {
    if (span->kind == WP_SPAN_CHUNKS)
        return chunk_around(span, address);
    if (!span->stride)
        return (struct wp_block){span->start, span->end};
    uint64_t start = address - (address - span->start) % span->stride;
    return (struct wp_block){start, WP_MIN(start + span->stride, span->end)};
}

static bool is_set(const uint64_t *bits, uint64_t index) {
    return bits[index / 64] >> (index % 64) & 1;
}

bool wp_span_begins_chunk(const struct wp_heap_span *span, uint64_t address) {
    return span->kind == WP_SPAN_CHUNKS && address < span->end && address % WP_CHUNK_GRAIN == 0 &&
           is_set(span->starts, (address - span->start) / WP_CHUNK_GRAIN);
}

bool wp_spans_is_marked(const struct wp_spans *spans, const struct wp_heap_span *span,
                        uint64_t address) {
    return is_set(spans->marks, mark_of(span, address));
}

void wp_spans_mark(struct wp_spans *spans, const struct wp_heap_span *span, struct wp_block block) {
    for (uint64_t mark = mark_of(span, block.start), last = mark_of(span, block.end - 1);
         mark <= last; mark++)
        spans->marks[mark / 64] |= UINT64_C(1) << (mark % 64);
}
