/* jemalloc and tcmalloc keep runs of pages, each of blocks of one size, and a table of two levels
 * from a page to the record of its run. The table's root is somewhere in the library's variables:
 * it is where a word leads, through a leaf and a record, back to the page of a sample. */
#include <errno.h>
#include <string.h>

#include "reader/leaks/allocators.h"

enum { ADDRESS_BITS = 48, SLOT = sizeof(uint64_t) };

struct run {
    uint64_t start, size; /* the size is 0 for none */
    uint64_t stride;      /* 0 for a single block, or for free pages */
    uint64_t record;
};

struct table {
    struct wp_leak_scan *scan;
    const struct allocator *allocator;
    struct wp_block variables;
    uint64_t root;
    uint32_t class_sizes[256];
};

struct allocator {
    const char *library;
    unsigned page_shift;
    bool (*list_classes)(struct table *table);
    struct run (*decode)(struct table *table, uint64_t entry);
    /* Turns a run of its own into an ignored span, and adds others. May be NULL. */
    void (*ignore)(struct table *table, struct run run, struct wp_heap_span *span,
                   struct wp_spans *spans);
};

/* The two levels share the bits of a page's number. */
static unsigned leaf_bits(const struct table *table) {
    return (ADDRESS_BITS - table->allocator->page_shift + 1) / 2;
}

static bool read_record(struct wp_leak_scan *scan, uint64_t address, uint64_t *words,
                        size_t count) {
    if (address % SLOT || !wp_area_is_anonymous(wp_leak_scan_area(scan, address)))
        return false;
    wp_leak_scan_read(scan, address, words, count * SLOT);
    return true;
}

/* 8, then steps of 16 up to 64, then four steps to each doubling. */
static bool list_jemalloc_classes(struct table *table) {
    enum { SMALL_CLASSES = 64 };
    for (uint32_t i = 0; i < SMALL_CLASSES; i++)
        table->class_sizes[i] =
            i < 5 ? WP_MAX(16 * i, 8u) : (16u << (i - 5) / 4) * (5 + (i - 5) % 4);
    return true;
}

/* An entry has the class on top, the record's address below it, and last a bit for a slab. */
static struct run decode_jemalloc(struct table *table, uint64_t entry) {
    enum { ADDRESS = 1, SIZE = 2 };
    uint64_t page = UINT64_C(1) << table->allocator->page_shift;
    uint64_t words[3], record = entry << 16 >> 16 & ~UINT64_C(63);
    if (!read_record(table->scan, record, words, WP_COUNT(words)))
        return (struct run){0};
    struct run run = {words[ADDRESS] / page * page, words[SIZE] / page * page, 0, record};
    if (entry & 1) {
        /* A slab is the fewest pages that its blocks fill exactly. Other builds have other classes.
         */
        run.stride = table->class_sizes[entry >> 48 & 255];
        if (!run.stride || run.size != run.stride / WP_MIN(run.stride & -run.stride, page) * page)
            run.stride = UINT64_MAX;
    }
    return run;
}

/* Records lie in blocks that begin with their size, a link, and a record of their unused end. */
static void ignore_jemalloc_records(struct table *table, uint64_t record, struct wp_spans *spans) {
    enum { ALIGNMENT = 2 << 20, MOST_STEPS = 64, SIZE = 0, REST = 3, REST_SIZE = 4 };
    uint64_t words[5], start = record / ALIGNMENT * ALIGNMENT;
    for (int step = 0; step < MOST_STEPS && read_record(table->scan, start, words, WP_COUNT(words));
         step++, start -= ALIGNMENT) {
        uint64_t end = start + words[SIZE];
        if (words[SIZE] % ALIGNMENT || end <= record || words[REST] + words[REST_SIZE] != end)
            continue;
        enum { RECENT = 64 }; /* spares most copies, and sealing drops the rest */
        for (size_t i = spans->all.count; i-- && spans->all.count - i < RECENT;)
            if (spans->all.items[i].start == start)
                return;
        wp_leak_scan_push(
            table->scan, &spans->all,
            (struct wp_heap_span){.start = start, .end = end, .kind = WP_SPAN_IGNORED});
        return;
    }
}

/* A thread's cache keeps the addresses that it has handed out, between two known words. */
static bool is_jemalloc_cache(struct wp_leak_scan *scan, struct run run) {
    enum { LARGEST = 256 << 10 };
    if (run.stride || run.size > LARGEST ||
        wp_leak_scan_next_written(scan, run.start, run.start + 1) != run.start ||
        (uint64_t)wp_leak_scan_word(scan, run.start) != UINT64_C(0x7a7a7a7a7a7a7a7a))
        return false;
    for (uint64_t at = run.start; at < run.start + run.size; at += SLOT)
        if ((uint64_t)wp_leak_scan_word(scan, at) == UINT64_C(0xa7a7a7a7a7a7a7a7))
            return true;
    return false;
}

static void ignore_jemalloc(struct table *table, struct run run, struct wp_heap_span *span,
                            struct wp_spans *spans) {
    ignore_jemalloc_records(table, run.record, spans);
    if (is_jemalloc_cache(table->scan, run))
        span->kind = WP_SPAN_IGNORED;
}

/* It works out its classes as it starts, and they always begin alike. */
static bool list_tcmalloc_classes(struct table *table) {
    static const uint32_t first[] = {0, 8, 16, 32, 48, 64, 80, 96, 112, 128};
    struct wp_block in = table->variables;
    for (uint64_t at = in.start; (at = wp_leak_scan_next_written(table->scan, at, in.end)) < in.end;
         at += sizeof *first) {
        uint32_t seen[WP_COUNT(first) - 1];
        wp_leak_scan_read(table->scan, at, seen, sizeof seen);
        if (!memcmp(seen, first + 1, sizeof seen)) {
            wp_leak_scan_read(table->scan, at, table->class_sizes + 1,
                              sizeof table->class_sizes - sizeof *first);
            return true;
        }
    }
    return false;
}

static struct run decode_tcmalloc(struct table *table, uint64_t entry) {
    enum { FIRST_PAGE = 0, PAGES = 1, BITS = 5 };
    uint64_t words[6];
    if (!read_record(table->scan, entry, words, WP_COUNT(words)))
        return (struct run){0};
    unsigned shift = table->allocator->page_shift;
    bool is_free = words[BITS] >> 24 & 3;
    return (struct run){words[FIRST_PAGE] << shift, words[PAGES] << shift,
                        is_free ? 0 : table->class_sizes[words[BITS] >> 16 & 255], entry};
}

/* jemalloc's page is chosen when it is built, and is often larger than the kernel's on AArch64. */
static const struct allocator allocators[] = {
    {"/libjemalloc", 12, list_jemalloc_classes, decode_jemalloc, ignore_jemalloc},
    {"/libjemalloc", 14, list_jemalloc_classes, decode_jemalloc, ignore_jemalloc},
    {"/libjemalloc", 16, list_jemalloc_classes, decode_jemalloc, ignore_jemalloc},
    {"/libtcmalloc", 13, list_tcmalloc_classes, decode_tcmalloc, NULL},
};

static struct run run_at(struct table *table, uint64_t leaf, uint64_t address) {
    uint64_t entry, page = address >> table->allocator->page_shift;
    if (!read_record(table->scan, leaf + page % (1u << leaf_bits(table)) * SLOT, &entry, 1) ||
        !entry)
        return (struct run){0};
    return table->allocator->decode(table, entry);
}

static bool find_variables(struct table *table) {
    enum { LARGEST_ZEROED = 16 << 20 };
    const struct wp_memory_map *map = &table->scan->map;
    for (size_t i = 0; i + 1 < map->areas.count; i++) {
        const struct wp_area *data = &map->areas.items[i], *zeroed = data + 1;
        if (data->is_writable && strstr(data->name, table->allocator->library) &&
            wp_area_is_anonymous(zeroed) && zeroed->start == data->end) {
            table->variables =
                (struct wp_block){data->start, WP_MIN(zeroed->end, data->end + LARGEST_ZEROED)};
            return true;
        }
    }
    return false;
}

static bool find_root(struct table *table) {
    struct wp_leak_scan *scan = table->scan;
    uint64_t sample = scan->samples.items[scan->samples.count / 2].address;
    struct wp_block in = table->variables;
    for (uint64_t at = in.start; (at = wp_leak_scan_next_written(scan, at, in.end)) < in.end;
         at += SLOT) {
        uint64_t leaf = wp_leak_scan_word(scan, at);
        struct run run = leaf ? run_at(table, leaf, sample) : (struct run){0};
        table->root = at - (sample >> table->allocator->page_shift >> leaf_bits(table)) * SLOT;
        if (sample - run.start < run.size && table->root >= in.start)
            return true;
    }
    return false;
}

static bool agrees_with_samples(const struct wp_leak_scan *scan, struct run run) {
    uint64_t end = run.start + run.size;
    for (size_t i = wp_leak_scan_first_sample(scan, run.start);
         i < scan->samples.count && scan->samples.items[i].address < end; i++) {
        const struct wp_snapshot_block *sample = &scan->samples.items[i];
        if (run.stride ? (sample->address - run.start) % run.stride + sample->size > run.stride
                       : sample->size > end - sample->address)
            return false;
    }
    return run.stride <= WP_MIN(run.size, (uint64_t)UINT32_MAX);
}

/* Adds the runs that begin from *address up to `end`. False if one of them cannot be right. */
static bool add_runs(struct table *table, struct wp_spans *spans, uint64_t *address, uint64_t end) {
    struct wp_leak_scan *scan = table->scan;
    uint64_t page = UINT64_C(1) << table->allocator->page_shift, reach = page << leaf_bits(table);
    for (*address += -*address % page; *address < end && !scan->problem;) {
        uint64_t leaf = wp_leak_scan_word(scan, table->root + *address / reach * SLOT);
        struct run run = leaf ? run_at(table, leaf, *address) : (struct run){0};
        if (run.start != *address || !run.size ||
            !wp_leak_scan_area(scan, run.start + run.size - 1) ||
            run.size > UINT64_MAX - run.start) {
            *address += leaf ? page : reach - *address % reach;
            continue;
        }
        if (!agrees_with_samples(scan, run))
            return false;
        struct wp_heap_span span = {run.start, run.start + run.size,
                                    .stride = (uint32_t)run.stride};
        if (table->allocator->ignore)
            table->allocator->ignore(table, run, &span, spans);
        wp_leak_scan_push(scan, &spans->all, span);
        *address = span.end;
    }
    return true;
}

static bool add_heap(struct table *table, struct wp_spans *spans) {
    size_t before = spans->all.count;
    bool is_right =
        find_variables(table) && table->allocator->list_classes(table) && find_root(table);
    uint64_t address = 0;
    for (size_t i = 0; is_right && i < table->scan->map.areas.count; i++) {
        const struct wp_area *area = &table->scan->map.areas.items[i];
        address = WP_MAX(address, area->start);
        is_right = !wp_area_is_anonymous(area) || add_runs(table, spans, &address, area->end);
    }
    if (!is_right)
        spans->all.count = before;
    return is_right;
}

bool wp_slab_heap_add(struct wp_leak_scan *scan, struct wp_spans *spans) {
    for (size_t i = 0; scan->samples.count && i < WP_COUNT(allocators); i++)
        if (add_heap(&(struct table){.scan = scan, .allocator = &allocators[i]}, spans))
            return true;
    return false;
}
