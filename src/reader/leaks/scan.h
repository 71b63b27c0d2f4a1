/* What the parts of one scan share: the process's memory, its samples, and the limits on time and
 * room. Ordinary code. */
#pragma once

#include "base/memory_map.h"
#include "reader/leaks/leaks.h"
#include "reader/resident/page_map.h"

enum { WP_SCAN_PAGE = 4096, WP_LONGEST_PAUSE_SECONDS = 20 };

struct wp_leak_scan {
    pid_t pid;
    int problem; /* ENOMEM, ETIME, ESRCH or EFBIG. Once it is set, everything returns early. */
    uint64_t deadline, room;
    struct wp_memory_map map;
    WP_VEC(struct wp_snapshot_block) samples; /* by address */

    int memory;
    struct wp_page_map pages;
    uint64_t batch_start, batch_end; /* of the entries in `pages` */
    bool batch_was_empty;
    char *cache;
    uint64_t *cached; /* for each page of the cache, the address that it holds plus 1 */
    size_t cache_pages, misses;
};

/* Returns 0 or a negative errno. Close it either way. */
int wp_leak_scan_open(struct wp_leak_scan *scan, const struct wp_leak_request *request);
void wp_leak_scan_close(struct wp_leak_scan *scan);

/* Counts memory of ours against the limit. */
bool wp_leak_scan_spend(struct wp_leak_scan *scan, uint64_t bytes);

/* wp_vec_push within the limit. A full vector doubles. */
#define wp_leak_scan_push(scan, vec, ...)                                                          \
    ((((vec)->count < (vec)->capacity ||                                                           \
       wp_leak_scan_spend(scan, (vec)->capacity * sizeof *(vec)->items)) &&                        \
      wp_vec_push(vec, __VA_ARGS__))                                                               \
         ? (void)0                                                                                 \
         : (void)((scan)->problem = (scan)->problem ?: ENOMEM))

/* NULL if nothing is mapped there. */
const struct wp_area *wp_leak_scan_area(const struct wp_leak_scan *scan, uint64_t address);

WP_INLINE bool wp_area_is_anonymous(const struct wp_area *area) {
    return area && !area->inode && area->is_writable && !area->is_shared;
}

/* Whether the process may have written pointers there. Devices are never read, nor is our store. */
bool wp_area_may_hold_pointers(const struct wp_area *area);

/* What cannot be read is zeros. */
void wp_leak_scan_read(struct wp_leak_scan *scan, uint64_t address, void *bytes, size_t size);
uintptr_t wp_leak_scan_word(struct wp_leak_scan *scan, uint64_t address);

/* The first address from `start` on whose page the process may have written, or `end`. Reading the
 * others would cost it page tables. */
uint64_t wp_leak_scan_next_written(struct wp_leak_scan *scan, uint64_t start, uint64_t end);

/* The index of the first sample at or above the address. */
size_t wp_leak_scan_first_sample(const struct wp_leak_scan *scan, uint64_t address);
