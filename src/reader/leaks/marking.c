#include "reader/leaks/marking.h"

#include <errno.h>
#include <string.h>

#include "reader/leaks/allocators.h"

enum { WORD = sizeof(uintptr_t), CHUNK_HEADER = 16 };

/* Of a ucontext_t. */
#ifdef __aarch64__
enum { STACK_POINTER_AT = 432 };

static bool looks_like_context(struct wp_leak_scan *scan, uint64_t at) {
    enum { VECTORS_AT = 464 };
    return wp_leak_scan_word(scan, at + VECTORS_AT) == UINT64_C(0x21046508001); /* size and magic */
}
#else
enum { STACK_POINTER_AT = 160 };

static bool looks_like_context(struct wp_leak_scan *scan, uint64_t at) {
    enum { FLOAT_POINTER_AT = 224, LARGEST = 1024 };
    return wp_leak_scan_word(scan, at + FLOAT_POINTER_AT) - at < LARGEST;
}
#endif

bool wp_marking_lacks(const struct wp_marking *marking, const struct wp_snapshot_block *sample) {
    const struct wp_heap_span *span = wp_spans_find(marking->spans, sample->address);
    return span && span->kind <= WP_SPAN_CHUNKS && sample->address < span->end &&
           !wp_spans_is_marked(marking->spans, span, sample->address) &&
           sample->size <= wp_span_block(span, sample->address).end - sample->address;
}

static void mark(struct wp_marking *marking, const struct wp_heap_span *span, uint64_t address) {
    address = WP_MIN(address, span->end - 1);
    if (wp_spans_is_marked(marking->spans, span, address))
        return;
    struct wp_block block = wp_span_block(span, address);
    wp_spans_mark(marking->spans, span, block);
    if (span->kind != WP_SPAN_CHUNKS || !wp_glibc_chunk_is_free(marking->scan, span, block))
        wp_leak_scan_push(marking->scan, &marking->pending, block);
}

/* A coroutine or a signal handler may run on an array in the thread's own stack, above frames that
 * are still in use. Their stack pointer is then in a ucontext_t. */
static bool has_context(struct wp_marking *marking, const struct wp_heap_span *stack, uint64_t at) {
    return at % WORD == 0 && wp_leak_scan_area(marking->scan, at) &&
           wp_leak_scan_word(marking->scan, at + STACK_POINTER_AT) - stack->start <
               stack->end - stack->start &&
           looks_like_context(marking->scan, at);
}

/* `source` is where the word was, or 0. */
static void follow(struct wp_marking *marking, uint64_t pointer, uint64_t source,
                   enum wp_root_kind kind) {
    const struct wp_heap_span *span = wp_spans_find(marking->spans, pointer);
    if (!span || span->kind == WP_SPAN_IGNORED ||
        (span->kind == WP_SPAN_DEAD_STACK && !has_context(marking, span, pointer) &&
         !has_context(marking, span, source - STACK_POINTER_AT)))
        return;
    bool is_header = kind != WP_ROOT_PLAIN && wp_span_begins_chunk(span, pointer + CHUNK_HEADER);
    if (!is_header || kind != WP_ROOT_C_LIBRARY)
        mark(marking, span, pointer);
    if (kind != WP_ROOT_IN_USE)
        return;
    if (is_header)
        mark(marking, span, pointer + CHUNK_HEADER);
    if (span->kind == WP_SPAN_EVEN)
        follow(marking, pointer - 1, 0, WP_ROOT_PLAIN);
}

static void look_at(struct wp_marking *marking, const char *bytes, size_t size, uint64_t source,
                    enum wp_root_kind kind) {
    const struct wp_spans *spans = marking->spans;
    const uint64_t mask = spans->highest >> 48 ? UINT64_MAX >> 7 : UINT64_MAX >> 16;
    for (size_t i = 0; i + WORD <= size; i++) {
        uintptr_t word;
        memcpy(&word, bytes + i, WORD);
        if (WP_UNLIKELY(wp_spans_may_hold(spans, word & mask)))
            follow(marking, word & mask, source ? source + i : 0, kind);
    }
}

/* Looks at about a page of the range, and leaves the rest in it. */
static void look_at_part(struct wp_marking *marking, struct wp_block *range,
                         enum wp_root_kind kind) {
    char bytes[WP_SCAN_PAGE + WORD];
    uint64_t start = range->start,
             end = (start + WORD - 1) / WP_SCAN_PAGE * WP_SCAN_PAGE + WP_SCAN_PAGE;
    end = WP_MIN(end, range->end);
    range->start = range->end;
    if (end < range->end) {
        /* A word may lie across two pages. Short ranges are not worth asking the kernel about. */
        uint64_t next = range->end - end > WP_SCAN_PAGE
                            ? wp_leak_scan_next_written(marking->scan, end, range->end)
                            : end;
        range->start = next == end ? end - (WORD - 1) : next;
    }
    wp_leak_scan_read(marking->scan, start, bytes, (size_t)(end - start));
    look_at(marking, bytes, (size_t)(end - start), start, kind);
}

static bool goes_on(struct wp_marking *marking) {
    const struct wp_leak_scan *scan = marking->scan;
    while (marking->cleared < scan->samples.count &&
           !wp_marking_lacks(marking, &scan->samples.items[marking->cleared]))
        marking->cleared++;
    return marking->cleared < scan->samples.count && !scan->problem;
}

/* The rest of a large block stays below what its first part leads to, so the stack stays low. */
static void drain(struct wp_marking *marking) {
    enum { STEPS_BETWEEN_LOOKS = 1024 };
    for (size_t step = 1;
         marking->pending.count && (step % STEPS_BETWEEN_LOOKS || goes_on(marking)); step++) {
        size_t top = marking->pending.count - 1;
        struct wp_block block = marking->pending.items[top];
        bool is_short = block.end - block.start <= WP_SCAN_PAGE;
        marking->pending.count -= is_short;
        while (block.start < block.end && is_short)
            look_at_part(marking, &block, WP_ROOT_PLAIN);
        if (!is_short) {
            look_at_part(marking, &block, WP_ROOT_PLAIN);
            marking->pending.items[top] = block;
        }
    }
}

void wp_mark_from_bytes(struct wp_marking *marking, const void *bytes, size_t size,
                        enum wp_root_kind kind) {
    look_at(marking, bytes, size, 0, kind);
    drain(marking);
}

void wp_mark_from_range(struct wp_marking *marking, struct wp_block range, enum wp_root_kind kind) {
    if (goes_on(marking))
        range.start = wp_leak_scan_next_written(marking->scan, range.start, range.end);
    while (range.start < range.end && goes_on(marking)) {
        look_at_part(marking, &range, kind);
        drain(marking);
    }
}
