#include "reader/resident/regions.h"

#include <string.h>

enum {
    ARENA_SIZE = sizeof(long) == 8 ? 64 << 20 : 1 << 20,
    SMALLEST_MAPPED_CHUNK = 128 << 10,
    LARGEST_GUARD = 1 << 20,
};

struct division {
    struct wp_regions *regions;
    const struct wp_recorded_memory *recorded;
    const struct wp_page_map *pages;
    const struct wp_area *area, *below, *above; /* the neighbours only if they touch it */
    size_t block;
};

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

bool wp_area_is_file(const struct wp_area *area) {
    return area->name[0] == '/' && !starts_with(area->name, "/dev/") &&
           !starts_with(area->name, "/SYSV") && !starts_with(area->name, "/memfd:");
}

static bool is_ours(const struct wp_area *area) {
    return strstr(area->name, "/libwickprof.so") || strstr(area->name, "/wickprof/reader.so") ||
           starts_with(area->name, "/memfd:wickprof");
}

static bool is_reserved(const struct wp_area *area) {
    return area && !area->inode && !area->is_readable && !area->is_writable;
}

static void add(struct division *d, uint64_t start, uint64_t end, enum wp_region_use use,
                wp_handle owner, const char *file) {
    if (start < end)
        d->regions->failed |= !wp_vec_push(
            &d->regions->list, (struct wp_region){start, end, d->area, use, owner, file});
}

/* glibc aligns a thread's heap to its largest size, and reserves the part that it has yet to use.
 */
static bool is_arena(const struct division *d, uint64_t start, uint64_t end) {
    size_t header[4]; /* its arena, the heap before it, its size, and how much is writable */
    if (start % ARENA_SIZE || (end % ARENA_SIZE && !is_reserved(d->above)))
        return false;
    return d->pages->memory < 0 || (wp_page_words(d->pages, start, header) &&
                                    header[0] % ARENA_SIZE && header[2] && header[2] <= header[3] &&
                                    header[3] <= ARENA_SIZE && !(header[3] % d->pages->page_size));
}

/* glibc gives a large block a mapping of its own, and the kernel shows neighbours as one. */
static uint64_t end_of_chunks(const struct division *d, uint64_t start, uint64_t end) {
    enum { IS_MAPPED = 2 };
    size_t header[4];
    while (start < end && wp_page_words(d->pages, start, header) && !header[0] &&
           header[1] % d->pages->page_size == IS_MAPPED && header[1] > IS_MAPPED &&
           header[1] - IS_MAPPED <= end - start)
        start += header[1] - IS_MAPPED;
    return start;
}

/* The page of the first sampled block from `start` on, or `end`. */
static uint64_t first_block(struct division *d, uint64_t start, uint64_t end) {
    const struct wp_recorded_memory *recorded = d->recorded;
    while (d->block < recorded->block_count && recorded->blocks[d->block].address < start)
        d->block++;
    return d->block < recorded->block_count
               ? WP_MIN(recorded->blocks[d->block].address & -d->pages->page_size, end)
               : end;
}

/* Anonymous memory that no hook saw being mapped, so mostly the C library's own. */
static void add_unrecorded(struct division *d, uint64_t start, uint64_t end) {
    const struct wp_area *below = start == d->area->start ? d->below : NULL;
    uint64_t rest = is_arena(d, start, end) ? end : end_of_chunks(d, start, end);
    add(d, start, rest, WP_USE_ALLOCATOR, 0, "");
    if (rest == end)
        return;
    uint64_t blocks = first_block(d, rest, end);
    below = rest == start ? below : NULL;
    if (below && below->inode && below->is_writable && !below->is_shared)
        add(d, rest, blocks, is_ours(below) ? WP_USE_WICKPROF : WP_USE_DATA, 0, below->name);
    else if ((below && is_reserved(below) && below->end - below->start <= LARGEST_GUARD) ||
             wp_page_is_guard(d->pages, rest))
        add(d, rest, blocks, WP_USE_STACK, 0, "");
    else if (blocks < end)
        blocks = rest;
    else
        add(d, rest, end, end - rest <= SMALLEST_MAPPED_CHUNK ? WP_USE_SMALL : WP_USE_OTHER, 0, "");
    add(d, blocks, end, WP_USE_ALLOCATOR, 0, "");
}

static void add_by_name(struct division *d, uint64_t start, uint64_t end) {
    const struct wp_area *area = d->area;
    if (start >= end)
        return;
    if (!strcmp(area->name, "[heap]"))
        add(d, start, end, WP_USE_ALLOCATOR, 0, "");
    else if (starts_with(area->name, "[stack"))
        add(d, start, end, WP_USE_STACK, 0, "");
    else if (area->is_shared && !wp_area_is_file(area))
        add(d, start, end, WP_USE_SHARED, 0, area->name);
    else if (area->inode || starts_with(area->name, "[v"))
        add(d, start, end, area->is_writable && !area->is_shared ? WP_USE_DATA : WP_USE_FILE, 0,
            area->name);
    else if (is_reserved(area))
        add(d, start, end, WP_USE_OTHER, 0, "");
    else
        add_unrecorded(d, start, end);
}

static void divide_area(struct division *d, size_t range) {
    const struct wp_area *area = d->area;
    uint64_t at = area->start;
    for (; range < d->recorded->range_count; range++) {
        const struct wp_mapped_range *mapped = &d->recorded->ranges[range];
        if (mapped->start >= area->end)
            break;
        uint64_t start = WP_MAX(mapped->start & -d->pages->page_size, at);
        add_by_name(d, at, start);
        at = WP_MAX(WP_MIN(mapped->end & -d->pages->page_size, area->end), start);
        add(d, start, at,
            mapped->owner == WP_OWNER_ALLOCATOR  ? WP_USE_ALLOCATOR
            : mapped->owner == WP_OWNER_WICKPROF ? WP_USE_WICKPROF
                                                 : WP_USE_MAPPED,
            mapped->owner, area->name);
    }
    add_by_name(d, at, area->end);
}

/* The kernel leaves these out of the resident size. */
static bool is_in_huge_pages(const struct wp_area *area) {
    return starts_with(area->name, "/anon_hugepage") || starts_with(area->name, "/dev/hugepages/");
}

void wp_regions_divide(struct wp_regions *regions, const struct wp_memory_map *map,
                       const struct wp_recorded_memory *recorded, const struct wp_page_map *pages) {
    struct division d = {.regions = regions, .recorded = recorded, .pages = pages};
    for (size_t i = 0, range = 0; i < map->areas.count; i++) {
        const struct wp_area *area = d.area = &map->areas.items[i];
        d.below = i && area[-1].end == area->start ? area - 1 : NULL;
        d.above = i + 1 < map->areas.count && area[1].start == area->end ? area + 1 : NULL;
        while (range < recorded->range_count && recorded->ranges[range].end <= area->start)
            range++;
        if (is_ours(area))
            add(&d, area->start, area->end, WP_USE_WICKPROF, 0, "");
        else if (!is_in_huge_pages(area) && area->start <= INT64_MAX)
            divide_area(&d, range);
    }
}
