/* Divides a process's addresses by what they are for. Ordinary code. */
#pragma once

#include "base/memory_map.h"
#include "reader/resident/page_map.h"
#include "store/snapshot.h"

enum wp_region_use {
    WP_USE_ALLOCATOR,
    WP_USE_MAPPED, /* by a stack that we know */
    WP_USE_FILE,
    WP_USE_DATA,   /* the global variables of a file */
    WP_USE_SHARED, /* System V's and the like */
    WP_USE_SMALL, /* too small for a chunk of malloc's: the loader's tables and thread-local data */
    WP_USE_STACK,
    WP_USE_WICKPROF,
    WP_USE_OTHER,
};

struct wp_region {
    uint64_t start, end;
    const struct wp_area *area;
    enum wp_region_use use;
    wp_handle owner;  /* for WP_USE_MAPPED */
    const char *file; /* or "" */
};

/* What the process's store says. Both lists are sorted by address. */
struct wp_recorded_memory {
    const struct wp_snapshot_block *blocks;
    const struct wp_mapped_range *ranges;
    size_t block_count, range_count;
};

struct wp_regions {
    WP_VEC(struct wp_region) list; /* by address; each lies in one area */
    bool failed;
};

void wp_regions_divide(struct wp_regions *regions, const struct wp_memory_map *map,
                       const struct wp_recorded_memory *recorded, const struct wp_page_map *pages);

/* Whether it is on a disk, rather than shared memory with a name. */
bool wp_area_is_file(const struct wp_area *area);
