#include "reader/resident/page_map.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/memory_map.h"

/* PAGEMAP_SCAN, from Linux 6.7. */
struct scan {
    uint64_t size, flags, start, end, walk_end, found, found_room, most_pages;
    uint64_t inverted, required, any_of, returned;
};
#define SCAN _IOWR('f', 16, struct scan)

enum {
    IS_PRESENT = 1 << 3,
    IS_SWAPPED = 1 << 4,
    GUARD_BIT = 58,
    MOST_EMPTY_BATCHES = 2048, /* 32 GiB of small pages, and about 25 ms */
};

int wp_page_map_open(struct wp_page_map *map, pid_t pid) {
    static _Atomic bool is_memory_refused; /* the kernel may log each refusal */
    char path[64];
    wp_process_memory_file(pid, "pagemap", path);
    map->page_size = (uint64_t)getpagesize();
    map->can_skip = true;
    map->has_given_up = map->counts_swapped = false;
    map->empty_batches = 0;
    map->memory = -1;
    if ((map->pages = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return -errno;
    wp_process_memory_file(pid, "mem", path);
    if (!is_memory_refused && (map->memory = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        is_memory_refused = errno == EACCES || errno == EPERM;
    return 0;
}

void wp_page_map_close(struct wp_page_map *map) {
    if (map->pages >= 0)
        close(map->pages);
    if (map->memory >= 0)
        close(map->memory);
}

static uint64_t next_present(struct wp_page_map *map, uint64_t start, uint64_t end) {
    uint64_t found[3] = {0};
    struct scan scan = {.size = sizeof scan,
                        .start = start,
                        .end = end,
                        .found = (uintptr_t)found,
                        .found_room = 1,
                        .most_pages = 1,
                        .any_of = IS_PRESENT | (map->counts_swapped ? IS_SWAPPED : 0),
                        .returned = IS_PRESENT};
    int count = map->can_skip ? ioctl(map->pages, SCAN, &scan) : -1;
    if (count >= 0)
        return count ? found[0] : end;
    map->can_skip = false;
    bool gives_up = ++map->empty_batches > MOST_EMPTY_BATCHES;
    map->has_given_up |= gives_up;
    return gives_up ? end : start;
}

static size_t read_entries(const struct wp_page_map *map, uint64_t address, uint64_t *entries,
                           size_t count) {
    ssize_t size = pread64(map->pages, entries, count * sizeof *entries,
                           (int64_t)(address / map->page_size * sizeof *entries));
    return size > 0 ? (size_t)size / sizeof *entries : 0;
}

size_t wp_page_map_read(struct wp_page_map *map, uint64_t *address, uint64_t end,
                        bool seems_empty) {
    if (seems_empty && *address + WP_PAGE_BATCH * map->page_size < end)
        *address = next_present(map, *address, end);
    if (*address >= end)
        return 0;
    return read_entries(map, *address, map->batch,
                        (size_t)WP_MIN((end - *address) / map->page_size, (uint64_t)WP_PAGE_BATCH));
}

static uint64_t entry_of(const struct wp_page_map *map, uint64_t address) {
    uint64_t entry = 0;
    read_entries(map, address, &entry, 1);
    return entry;
}

bool wp_page_is_guard(const struct wp_page_map *map, uint64_t address) {
    return entry_of(map, address) >> GUARD_BIT & 1;
}

bool wp_page_words(const struct wp_page_map *map, uint64_t address, size_t words[static 4]) {
    return map->memory >= 0 && wp_page_class(entry_of(map, address)) != WP_PAGE_ABSENT &&
           pread64(map->memory, words, 4 * sizeof *words, (int64_t)address) == 4 * sizeof *words;
}
