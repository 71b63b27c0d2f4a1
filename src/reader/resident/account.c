#include "reader/resident/account.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/resident/sizes.h"

#define NOT_EXAMINED "[not examined]"

/* Bytes, by the class of their pages. */
struct amount {
    double in[WP_PAGE_CLASSES];
};

struct work {
    struct wp_accounting *accounting;
    struct wp_memory_map map;
    WP_VEC(struct wp_snapshot_block) blocks;
    struct wp_regions regions;
    struct amount *of_regions, *of_blocks; /* what no other process has counted */
    struct amount seen;
    double scales[WP_PAGE_CLASSES]; /* to the kernel's figures */
    uint64_t lineage;               /* the same in processes that one was forked from the other */
    size_t block;
    bool failed;
    struct wp_page_map pages;
};

void wp_counted_pages_free(struct wp_counted_pages *counted) {
    wp_id_map_free(&counted->positions);
    free(counted->masks.items);
}

static void keep_block(const struct wp_snapshot_block *block, void *context) {
    struct work *work = context;
    if (block->size && block->address + block->size > block->address)
        work->failed |= !wp_vec_push(&work->blocks, *block);
}

static int by_address(const void *left, const void *right) {
    const struct wp_snapshot_block *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* Without privileges we cannot ask which page it really is, so it is known by its place. */
static bool is_first_to_count(struct work *work, const struct wp_area *area, uint64_t address,
                              enum wp_page_class class) {
    struct wp_counted_pages *counted = work->accounting->counted;
    if (!counted || class == WP_PAGE_PRIVATE)
        return true;
    bool is_in_file = class == WP_PAGE_IN_FILE;
    uint64_t page =
        (is_in_file ? address - area->start + area->offset : address) / work->pages.page_size;
    uint64_t id =
        wp_hash_word(wp_hash_word(wp_hash_word(0, is_in_file ? area->device : work->lineage),
                                  is_in_file ? area->inode : 0),
                     page / 64);
    uint32_t position = wp_id_map_find(&counted->positions, id);
    if (!position) {
        if (!wp_vec_push(&counted->masks, 0) ||
            !wp_id_map_add(&counted->positions, id, position = (uint32_t)counted->masks.count))
            return true;
    }
    uint64_t bit = UINT64_C(1) << page % 64, before = counted->masks.items[position - 1];
    counted->masks.items[position - 1] |= bit;
    return !(before & bit);
}

static void count_in_blocks(struct work *work, uint64_t start, uint64_t end,
                            enum wp_page_class class) {
    const struct wp_snapshot_block *blocks = work->blocks.items;
    while (work->block < work->blocks.count &&
           blocks[work->block].address + blocks[work->block].size <= start)
        work->block++;
    for (size_t i = work->block; i < work->blocks.count && blocks[i].address < end; i++) {
        uint64_t from = WP_MAX(blocks[i].address, start);
        uint64_t to = WP_MIN(blocks[i].address + blocks[i].size, end);
        work->of_blocks[i].in[class] += to > from ? (double)(to - from) : 0;
    }
}

static void count_region(struct work *work, const struct wp_region *region, struct amount *amount) {
    uint64_t page = work->pages.page_size, address = region->start;
    bool seems_empty = !region->area->is_readable;
    for (size_t count;
         (count = wp_page_map_read(&work->pages, &address, region->end, seems_empty));) {
        seems_empty = true;
        for (size_t i = 0; i < count; i++, address += page) {
            enum wp_page_class class = wp_page_class(work->pages.batch[i]);
            if (class == WP_PAGE_ABSENT)
                continue;
            seems_empty = false;
            /* The huge zero page claims to be a file's. */
            class = class == WP_PAGE_IN_FILE && !region->area->name[0] ? WP_PAGE_DOUBTFUL : class;
            work->seen.in[class] += (double)page;
            if (!is_first_to_count(work, region->area, address, class))
                continue;
            amount->in[class] += (double)page;
            count_in_blocks(work, address, address + page, class);
        }
    }
}

static void give(const struct wp_accounting *accounting, struct wp_page_owner owner) {
    if (owner.bytes >= 1)
        accounting->take(&owner, accounting->context);
}

static double between(double value, uint64_t one, uint64_t other) {
    return fmax(fmin(value, (double)WP_MAX(one, other)), (double)WP_MIN(one, other));
}

/* The kernel's counts are a little loose. Returns what is too much to be that. */
static double scale_to(double *scale, double seen, double wanted) {
    const double loose_bytes = 512 << 10, loose_part = 0.02;
    bool fits = seen > 0 && wanted - seen <= loose_bytes + seen * loose_part;
    *scale = fits ? wanted / seen : 1;
    return fits ? 0 : wanted - seen;
}

/* The process ran on while we looked, so any size between the two is right. */
static void reconcile(struct work *work, struct wp_resident_size before,
                      struct wp_resident_size after) {
    const double *seen = work->seen.in;
    double anonymous =
        between(seen[WP_PAGE_PRIVATE] + seen[WP_PAGE_DOUBTFUL], before.anonymous, after.anonymous);
    double in_files = between(seen[WP_PAGE_IN_FILE], before.in_files, after.in_files);
    double forked = fmin(fmax(anonymous - seen[WP_PAGE_PRIVATE], 0), seen[WP_PAGE_DOUBTFUL]);
    work->scales[WP_PAGE_DOUBTFUL] = forked > 0 ? forked / seen[WP_PAGE_DOUBTFUL] : 0;
    double unseen =
        scale_to(&work->scales[WP_PAGE_PRIVATE], seen[WP_PAGE_PRIVATE], anonymous - forked) +
        scale_to(&work->scales[WP_PAGE_IN_FILE], seen[WP_PAGE_IN_FILE], in_files);
    work->accounting->total = (uint64_t)(anonymous + in_files);
    give(work->accounting,
         (struct wp_page_owner){.kind = WP_KIND_UNKNOWN,
                                .bytes = unseen,
                                .frame = work->pages.has_given_up ? "[in vast reservations]"
                                                                  : "[unknown memory]"});
}

static double bytes_of(const struct work *work, const struct amount *amount) {
    double bytes = 0;
    for (size_t class = 0; class < WP_PAGE_CLASSES; class ++)
        bytes += amount->in[class] * work->scales[class];
    return bytes;
}

/* Memory that sampled blocks lie in: all of the allocator's, or one other region. */
struct pool {
    double bytes;
    double exact, estimated; /* the blocks' own bytes, and what more they stand for */
};

static void add_to_pool(const struct work *work, struct pool *pool, size_t block) {
    const struct wp_snapshot_block *sampled = &work->blocks.items[block];
    double own = bytes_of(work, &work->of_blocks[block]);
    pool->exact += own;
    pool->estimated += own * fmax(sampled->values[1] / (double)sampled->size - 1, 0);
}

/* By chance, samples may stand for more than there is. Returns the block's share. */
static double give_block(const struct work *work, const struct pool *pool, size_t block) {
    const struct wp_snapshot_block *sampled = &work->blocks.items[block];
    double own = bytes_of(work, &work->of_blocks[block]);
    double more = own * fmax(sampled->values[1] / (double)sampled->size - 1, 0);
    if (own <= 0)
        return 0;
    double bytes = own * fmin(pool->bytes / pool->exact, 1);
    if (more > 0)
        bytes += more * fmin(fmax(pool->bytes - pool->exact, 0) / pool->estimated, 1);
    double part = bytes / fmax(sampled->values[1], 1);
    give(work->accounting, (struct wp_page_owner){.kind = WP_KIND_HEAP,
                                                  .counter = sampled->counter,
                                                  .bytes = bytes,
                                                  .variance = sampled->variances[1] * part * part});
    return bytes;
}

static void give_region(const struct work *work, const struct wp_region *region, double bytes) {
    const struct wp_store *store = work->accounting->snapshot->store;
    const char *name = strrchr(region->file, '/') ? strrchr(region->file, '/') + 1 : region->file;
    const char *kind = WP_KIND_UNKNOWN, *lead = "unknown memory";
    switch (region->use) {
    case WP_USE_MAPPED:
        give(work->accounting,
             (struct wp_page_owner){.kind = wp_area_is_file(region->area) ? WP_KIND_FILE
                                                                          : WP_KIND_MAPPED,
                                    .counter = region->owner,
                                    .bytes = bytes});
        return;
    case WP_USE_FILE:
        kind = WP_KIND_FILE, lead = "file ";
        break;
    case WP_USE_DATA:
        kind = WP_KIND_DATA, lead = "data ";
        break;
    case WP_USE_SHARED:
        kind = WP_KIND_MAPPED, lead = "shared ";
        break;
    case WP_USE_SMALL:
        kind = WP_KIND_DATA, lead = "small mappings";
        break;
    case WP_USE_STACK:
        kind = WP_KIND_STACKS, lead = "thread stacks";
        break;
    case WP_USE_WICKPROF:
        kind = WP_KIND_OWN, lead = "wickprof", name = "";
        break;
    default:
        if (!store->is_from_start)
            lead = "from before recording";
    }
    char frame[320];
    if (*name == '[') /* the kernel's own, such as [vdso] */
        snprintf(frame, sizeof frame, "%.280s", name);
    else
        snprintf(frame, sizeof frame, "[%s%.280s]", lead, name);
    give(work->accounting, (struct wp_page_owner){.kind = kind, .frame = frame, .bytes = bytes});
}

/* It is free only if we would have seen a block there. */
static void give_rest_of_heap(const struct work *work, double bytes, double variance) {
    enum { SURE_TO_BE_SAMPLED = 16 }; /* times the rate */
    const struct wp_store *store = work->accounting->snapshot->store;
    bool is_unseen = !store->samples[WP_GROUP_HEAP] && !store->inherits &&
                     bytes > (double)store->heap_rate * SURE_TO_BE_SAMPLED;
    give(work->accounting,
         (struct wp_page_owner){
             .kind = is_unseen || !store->is_from_start ? WP_KIND_UNKNOWN : WP_KIND_ALLOCATOR,
             .frame = !store->is_from_start ? "[heap from before recording, or free]"
                      : is_unseen           ? "[heap that no hook sees]"
                                            : "[allocator free or overhead]",
             .bytes = bytes,
             .variance = variance});
}

/* The blocks that start in a region are those from *first up to the one returned. */
static size_t blocks_in(const struct work *work, const struct wp_region *region, size_t *first) {
    while (*first < work->blocks.count && work->blocks.items[*first].address < region->start)
        ++*first;
    size_t last = *first;
    while (last < work->blocks.count && work->blocks.items[last].address < region->end)
        last++;
    return last;
}

static void give_all(const struct work *work) {
    const struct wp_region *regions = work->regions.list.items;
    struct pool heap = {0};
    for (size_t i = 0, first = 0; i < work->regions.list.count; i++) {
        if (regions[i].use != WP_USE_ALLOCATOR)
            continue;
        heap.bytes += bytes_of(work, &work->of_regions[i]);
        for (size_t last = blocks_in(work, &regions[i], &first); first < last; first++)
            add_to_pool(work, &heap, first);
    }
    double rest_of_heap = heap.bytes, variance = 0;
    for (size_t i = 0, first = 0; i < work->regions.list.count; i++) {
        bool is_heap = regions[i].use == WP_USE_ALLOCATOR;
        struct pool own = {.bytes = bytes_of(work, &work->of_regions[i])};
        size_t last = blocks_in(work, &regions[i], &first);
        for (size_t block = first; !is_heap && block < last; block++)
            add_to_pool(work, &own, block);
        double given = 0;
        for (; first < last; first++) {
            given += give_block(work, is_heap ? &heap : &own, first);
            variance += is_heap ? work->blocks.items[first].variances[1] : 0;
        }
        if (is_heap)
            rest_of_heap -= given;
        else
            give_region(work, &regions[i], own.bytes - given);
    }
    give_rest_of_heap(work, rest_of_heap, variance);
}

static uint64_t lineage_of(const struct wp_memory_map *map) {
    uint64_t hash = wp_hash_word(map->areas.items[0].inode, map->areas.items[0].start);
    for (size_t i = 0; i < map->areas.count; i++)
        if (!strcmp(map->areas.items[i].name, "[stack]"))
            hash = wp_hash_word(hash, map->areas.items[i].end);
    return hash;
}

static int examine(struct work *work, struct wp_resident_size before) {
    struct wp_accounting *accounting = work->accounting;
    int result = wp_page_map_open(&work->pages, accounting->pid)
                     ?: wp_memory_map_read(accounting->pid, &work->map);
    if (result)
        return result;
    wp_snapshot_each_live(accounting->snapshot, keep_block, work);
    if (work->blocks.count)
        qsort(work->blocks.items, work->blocks.count, sizeof *work->blocks.items, by_address);
    struct wp_recorded_memory recorded = {.blocks = work->blocks.items,
                                          .block_count = work->blocks.count};
    struct wp_mapped_range *ranges =
        wp_snapshot_ranges(accounting->snapshot, &recorded.range_count);
    if ((recorded.ranges = ranges))
        wp_regions_divide(&work->regions, &work->map, &recorded, &work->pages);
    work->failed |= !ranges || work->regions.failed;
    free(ranges);
    work->of_regions = calloc(work->regions.list.count + 1, sizeof *work->of_regions);
    work->of_blocks = calloc(work->blocks.count + 1, sizeof *work->of_blocks);
    if (work->failed || !work->of_regions || !work->of_blocks)
        return -ENOMEM;
    work->lineage = lineage_of(&work->map);
    for (size_t i = 0; i < work->regions.list.count; i++)
        count_region(work, &work->regions.list.items[i], &work->of_regions[i]);
    struct wp_resident_size after = wp_resident_size(accounting->pid);
    if (after.anonymous) {
        reconcile(work, before, after);
        give_all(work);
    }
    return 0;
}

int wp_account_take(struct wp_accounting *accounting) {
    struct wp_resident_size size = wp_resident_size(accounting->pid);
    accounting->total = 0;
    if (!size.anonymous)
        return 0;
    struct work *work = accounting->is_in_haste ? NULL : calloc(1, sizeof *work);
    int result = accounting->is_in_haste ? -ETIME : -ENOMEM;
    if (work) {
        work->accounting = accounting;
        result = examine(work, size);
        wp_page_map_close(&work->pages);
        wp_memory_map_free(&work->map);
        void *tables[] = {work->blocks.items, work->regions.list.items, work->of_regions,
                          work->of_blocks, work};
        for (size_t i = 0; i < WP_COUNT(tables); i++)
            free(tables[i]);
    }
    if (!result || !(size = wp_resident_size(accounting->pid)).anonymous)
        return 0;
    accounting->total = size.anonymous + size.in_files;
    /* Beside other processes, its files' pages are most likely theirs too. */
    bool is_one_of_many = accounting->counted && accounting->counted->masks.count;
    give(accounting, (struct wp_page_owner){
                         .kind = WP_KIND_UNKNOWN,
                         .frame = NOT_EXAMINED,
                         .bytes = (double)(is_one_of_many ? size.anonymous : accounting->total)});
    return result;
}
