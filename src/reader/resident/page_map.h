/* Which pages of another process are in memory. Nothing here brings one in. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum wp_page_class {
    WP_PAGE_PRIVATE,
    WP_PAGE_DOUBTFUL, /* shared since a fork, or else the zero page, which is nobody's */
    WP_PAGE_IN_FILE,
    WP_PAGE_CLASSES,
    WP_PAGE_ABSENT = WP_PAGE_CLASSES
};

enum { WP_PAGE_BATCH = 4096 };

struct wp_page_map {
    int pages, memory; /* descriptors; the second may be -1 */
    uint64_t page_size;
    bool counts_swapped;    /* as present, when it skips */
    bool can_skip;          /* the kernel finds the next page for us */
    uint32_t empty_batches; /* that were read without that */
    bool has_given_up;      /* on a reservation that was too large to read */
    uint64_t batch[WP_PAGE_BATCH];
};

/* Returns 0 or a negative errno. Close it either way. */
int wp_page_map_open(struct wp_page_map *map, pid_t pid);
void wp_page_map_close(struct wp_page_map *map);

/* Fills map->batch from *address on, and returns how many pages that is; 0 at the end. It may first
 * move *address past absent ones, and does if `seems_empty`. */
size_t wp_page_map_read(struct wp_page_map *map, uint64_t *address, uint64_t end, bool seems_empty);

static inline enum wp_page_class wp_page_class(uint64_t entry) {
    enum { EXCLUSIVE = 56, IN_FILE = 61, PRESENT = 63 };
    return !(entry >> PRESENT)      ? WP_PAGE_ABSENT
           : entry >> IN_FILE & 1   ? WP_PAGE_IN_FILE
           : entry >> EXCLUSIVE & 1 ? WP_PAGE_PRIVATE
                                    : WP_PAGE_DOUBTFUL;
}

/* Whether the page is a guard that has no mapping of its own. */
bool wp_page_is_guard(const struct wp_page_map *map, uint64_t address);

/* The first words of a page. False if it is absent, or we may not read it. */
bool wp_page_words(const struct wp_page_map *map, uint64_t address, size_t words[static 4]);
