#include "reader/leaks/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

int wp_leak_scan_open(struct wp_leak_scan *scan, const struct wp_leak_request *request) {
    enum { CACHE_PART = 4 };
    char path[64];
    *scan = (struct wp_leak_scan){.pid = request->pid,
                                  .room = request->memory - request->memory / CACHE_PART,
                                  .pages = {.pages = -1, .memory = -1}};
    wp_process_memory_file(scan->pid, "mem", path);
    if ((scan->memory = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return -errno;
    scan->cache_pages =
        (size_t)(WP_MIN(request->memory / CACHE_PART, UINT64_C(1) << 30) / WP_SCAN_PAGE) + 1;
    scan->cache = malloc(scan->cache_pages * WP_SCAN_PAGE);
    scan->cached = calloc(scan->cache_pages, sizeof *scan->cached);
    int result = scan->cache && scan->cached ? wp_page_map_open(&scan->pages, scan->pid) : -ENOMEM;
    scan->pages.counts_swapped = true;
    return result;
}

void wp_leak_scan_close(struct wp_leak_scan *scan) {
    if (scan->memory >= 0)
        close(scan->memory);
    wp_page_map_close(&scan->pages);
    wp_memory_map_free(&scan->map);
    free(scan->samples.items);
    free(scan->cache);
    free(scan->cached);
}

static void give_up(struct wp_leak_scan *scan, int problem) {
    scan->problem = scan->problem ?: problem;
}

static void mind_the_time(struct wp_leak_scan *scan) {
    enum { READS_BETWEEN_LOOKS = 256 };
    if (++scan->misses % READS_BETWEEN_LOOKS == 0 && wp_now() > scan->deadline)
        give_up(scan, ETIME);
}

bool wp_leak_scan_spend(struct wp_leak_scan *scan, uint64_t bytes) {
    if (bytes > scan->room)
        give_up(scan, ENOMEM);
    scan->room -= WP_MIN(bytes, scan->room);
    return !scan->problem;
}

/* The first area that ends above the address, or NULL. */
static const struct wp_area *area_from(const struct wp_leak_scan *scan, uint64_t address) {
    size_t low = 0, high = scan->map.areas.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (scan->map.areas.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < scan->map.areas.count ? &scan->map.areas.items[low] : NULL;
}

const struct wp_area *wp_leak_scan_area(const struct wp_leak_scan *scan, uint64_t address) {
    const struct wp_area *area = area_from(scan, address);
    return area && area->start <= address ? area : NULL;
}

static bool begins_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

bool wp_area_may_hold_pointers(const struct wp_area *area) {
    const char *name = area->name;
    if (begins_with(name, "/dev/"))
        return begins_with(name, "/dev/zero") || begins_with(name, "/dev/shm/") ||
               begins_with(name, "/dev/hugepages/");
    return !begins_with(name, "/memfd:" WP_STORE_NAME) && !begins_with(name, "[v") &&
           !begins_with(name, "/sys/") &&
           (!begins_with(name, "anon_inode:") || strstr(name, "io_uring"));
}

static const char *page_at(struct wp_leak_scan *scan, uint64_t address) {
    size_t slot = (size_t)(address / WP_SCAN_PAGE % scan->cache_pages);
    char *page = scan->cache + slot * WP_SCAN_PAGE;
    if (scan->cached[slot] == address + 1)
        return page;
    mind_the_time(scan);
    const struct wp_area *area = wp_leak_scan_area(scan, address);
    ssize_t size = area && wp_area_may_hold_pointers(area)
                       ? pread64(scan->memory, page, WP_SCAN_PAGE, (int64_t)address)
                       : -1;
    if (!size)
        give_up(scan, ESRCH);
    if (size != WP_SCAN_PAGE)
        memset(page, 0, WP_SCAN_PAGE);
    scan->cached[slot] = address + 1;
    return page;
}

void wp_leak_scan_read(struct wp_leak_scan *scan, uint64_t address, void *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (size_t)((address + done) % WP_SCAN_PAGE);
        part = WP_MIN(size - done, WP_SCAN_PAGE - offset);
        memcpy((char *)bytes + done, page_at(scan, address + done - offset) + offset, part);
    }
}

uintptr_t wp_leak_scan_word(struct wp_leak_scan *scan, uint64_t address) {
    uintptr_t word;
    wp_leak_scan_read(scan, address, &word, sizeof word);
    return word;
}

/* Moves *address to a page that may have been written, as far as one batch of entries tells. */
static bool find_written(struct wp_leak_scan *scan, const struct wp_area *area, uint64_t *address,
                         uint64_t end) {
    enum { SWAPPED = 62 };
    uint64_t size = scan->pages.page_size;
    if (*address < scan->batch_start || *address >= scan->batch_end) {
        mind_the_time(scan);
        uint64_t start = *address / size * size;
        size_t count = wp_page_map_read(&scan->pages, &start, (end + size - 1) / size * size,
                                        scan->batch_was_empty);
        if (scan->pages.has_given_up || (!count && start < end))
            give_up(scan, scan->pages.has_given_up ? EFBIG : ESRCH);
        scan->batch_start = start;
        scan->batch_end = start + count * size;
        scan->batch_was_empty = true;
        *address = WP_MAX(*address, start);
    }
    for (; *address < WP_MIN(end, scan->batch_end); *address = (*address / size + 1) * size) {
        uint64_t entry = scan->pages.batch[(*address - scan->batch_start) / size];
        enum wp_page_class class = wp_page_class(entry);
        if (class == WP_PAGE_ABSENT
                ? entry >> SWAPPED & 1
                : class != WP_PAGE_IN_FILE || (area->is_shared && area->is_writable)) {
            scan->batch_was_empty = false;
            return true;
        }
    }
    return false;
}

uint64_t wp_leak_scan_next_written(struct wp_leak_scan *scan, uint64_t start, uint64_t end) {
    /* A runtime reserves terabytes so, and only a small area is closed to guard what it holds. */
    enum { LARGEST_CLOSED = 1 << 30 };
    for (const struct wp_area *area; start < end && !scan->problem;) {
        if (!(area = area_from(scan, start)) || (start = WP_MAX(start, area->start)) >= end)
            break;
        if (!wp_area_may_hold_pointers(area) ||
            (!area->is_readable && area->end - area->start > LARGEST_CLOSED))
            start = area->end;
        else if (find_written(scan, area, &start, WP_MIN(end, area->end)))
            return start;
    }
    return end;
}

size_t wp_leak_scan_first_sample(const struct wp_leak_scan *scan, uint64_t address) {
    size_t low = 0, high = scan->samples.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (scan->samples.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
