/* glibc's heaps are chains of chunks, each with its size in the word before the user's bytes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "reader/leaks/allocators.h"

enum {
    HEADER = 16,
    SIZE_AT = 8,
    FLAGS = 7,
    FOLLOWS_USED = 1,
    IS_MAPPED = 2,
    THREAD_HEAP = 64 << 20, /* its alignment, and its largest size */
};

/* Whether chunks from `first` on end exactly at `end`, and each sample lies within one. A
 * pool's block is only part of one, and is judged with it. */
static bool walk(struct wp_leak_scan *scan, uint64_t first, uint64_t end, uint64_t *starts) {
    const struct wp_snapshot_block *samples = scan->samples.items;
    size_t next = wp_leak_scan_first_sample(scan, first);
    /* A heap that is full ends in a bare header. */
    for (uint64_t chunk = first, size; chunk + HEADER < end; chunk += size) {
        uint64_t word = wp_leak_scan_word(scan, chunk + SIZE_AT),
                 grain = (chunk - first) / WP_CHUNK_GRAIN;
        size = word & ~(uint64_t)FLAGS;
        if (!size || size % WP_CHUNK_GRAIN || size > end - chunk || (word & IS_MAPPED) ||
            scan->problem)
            return false;
        starts[grain / 64] |= UINT64_C(1) << (grain % 64);
        for (; next < scan->samples.count && samples[next].address < chunk + size + SIZE_AT; next++)
            if (samples[next].address + samples[next].size > chunk + size + SIZE_AT)
                return false;
    }
    return true;
}

/* A block runs from its user's bytes to the next one's, since it may use that chunk's first word.
 */
static bool add_heap(struct wp_leak_scan *scan, struct wp_spans *spans, uint64_t first,
                     uint64_t end) {
    uint64_t first_size = wp_leak_scan_word(scan, first + SIZE_AT),
             words = (end - first) / WP_CHUNK_GRAIN / 64 + 1;
    if (first_size < HEADER || first_size > end - first + FLAGS ||
        !wp_leak_scan_spend(scan, words * sizeof(uint64_t)))
        return false;
    uint64_t *starts = calloc((size_t)words, sizeof *starts);
    if (!starts)
        scan->problem = ENOMEM;
    else if (walk(scan, first, end, starts) &&
             wp_vec_push(&spans->all, (struct wp_heap_span){first + HEADER, end, WP_SPAN_CHUNKS,
                                                            .starts = starts}))
        return true;
    free(starts);
    scan->room += words * sizeof *starts;
    return false;
}

/* The heap's header, and in its first heap the arena's, have sizes that vary with the release. */
static void add_thread_heap(struct wp_leak_scan *scan, struct wp_spans *spans, uint64_t start) {
    struct {
        uint64_t arena, previous, size, opened;
    } header;
    wp_leak_scan_read(scan, start, &header, sizeof header);
    if (!header.arena || header.arena % THREAD_HEAP >= WP_SCAN_PAGE ||
        header.previous % THREAD_HEAP || !header.size || header.size % WP_SCAN_PAGE ||
        header.size > header.opened || header.opened > THREAD_HEAP)
        return;
    enum { LEAST_ARENA = 2048 };
    uint64_t first = start + header.arena % THREAD_HEAP + (header.previous ? 0 : LEAST_ARENA);
    for (; first < start + WP_SCAN_PAGE && !scan->problem; first += WP_CHUNK_GRAIN) {
        if (add_heap(scan, spans, first, start + header.size)) {
            wp_leak_scan_push(
                scan, &spans->all,
                (struct wp_heap_span){.start = start, .end = first, .kind = WP_SPAN_IGNORED});
            return;
        }
    }
}

/* Adds chunks that have pages of their own, as long as one follows another. Returns their end. */
static uint64_t add_mapped(struct wp_leak_scan *scan, struct wp_spans *spans, uint64_t chunk,
                           uint64_t end) {
    while (chunk < end && wp_leak_scan_next_written(scan, chunk, chunk + 1) == chunk) {
        uint64_t size = wp_leak_scan_word(scan, chunk + SIZE_AT) - IS_MAPPED;
        if (wp_leak_scan_word(scan, chunk) || !size || size % WP_SCAN_PAGE || size > end - chunk)
            break;
        wp_leak_scan_push(scan, &spans->all,
                          (struct wp_heap_span){.start = chunk, .end = chunk + size});
        chunk += size;
    }
    return chunk;
}

/* The kernel merges neighbouring mappings, so a header is sought only where one is likely. */
static void add_mapped_in(struct wp_leak_scan *scan, struct wp_spans *spans,
                          const struct wp_area *area) {
    uint64_t done = add_mapped(scan, spans, area->start, area->end);
    for (size_t i = wp_leak_scan_first_sample(scan, done);
         i < scan->samples.count && scan->samples.items[i].address < area->end; i++) {
        uint64_t chunk = scan->samples.items[i].address - HEADER;
        if (chunk >= done && chunk % WP_SCAN_PAGE == 0 &&
            scan->samples.items[i].size > WP_SCAN_PAGE)
            done = add_mapped(scan, spans, chunk, area->end);
    }
}

void wp_glibc_heap_add(struct wp_leak_scan *scan, struct wp_spans *spans) {
    struct wp_block main = {0};
    for (size_t i = 0; i < scan->map.areas.count; i++) {
        const struct wp_area *area = &scan->map.areas.items[i];
        if (!strcmp(area->name, "[heap]")) { /* in several parts after a fork */
            main = (struct wp_block){main.start ?: area->start, area->end};
        } else if (wp_area_is_anonymous(area)) {
            add_mapped_in(scan, spans, area);
            for (uint64_t at = area->start + -area->start % THREAD_HEAP; at < area->end;
                 at += THREAD_HEAP)
                if (wp_leak_scan_next_written(scan, at, at + 1) == at)
                    add_thread_heap(scan, spans, at);
        }
    }
    if (main.start)
        add_heap(scan, spans, main.start, main.end);
}

/* The last is the heap's unused end. Of another, the next header tells twice; during a realloc only
 * one of the two may be out of date. */
bool wp_glibc_chunk_is_free(struct wp_leak_scan *scan, const struct wp_heap_span *heap,
                            struct wp_block block) {
    uint64_t next = block.end - HEADER;
    return block.end == heap->end || (!(wp_leak_scan_word(scan, next + SIZE_AT) & FOLLOWS_USED) &&
                                      wp_leak_scan_word(scan, next) == block.end - block.start);
}
