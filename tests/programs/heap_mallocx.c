/* Probes for jemalloc with a weak symbol, as folly and RocksDB do, and uses its extended API. */
#include "heap_calls.h"

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK size_t xallocx(void *block, size_t size, size_t extra, int flags);
WEAK void dallocx(void *block, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);

ALLOCATION(by_mallocx, mallocx(SIZE, 0), dallocx(block, 0))
ALLOCATION(by_mallocx_sized, mallocx(SIZE, 0), sdallocx(block, SIZE, 0))
ALLOCATION(by_mallocx_freed, mallocx(SIZE, 0), free(block))
ALLOCATION(by_malloc_dallocxed, malloc(SIZE), dallocx(block, 0))

SITE void *before_growing(void) {
    return used(mallocx(100, 0));
}

SITE void *by_rallocx(void *block) {
    return used(rallocx(block, SIZE, 0));
}

SITE void resized_in_place(void) {
    void *block = mallocx(4 << 20, 0);
    CHECK(xallocx(block, 1 << 20, 0, 0) >= 1 << 20);
    dallocx(block, 0);
    used(NULL);
}

int main(void) {
    if (!mallocx)
        return puts("no jemalloc") < 0;
    try_by_mallocx();
    try_by_mallocx_sized();
    try_by_mallocx_freed();
    try_by_malloc_dallocxed();
    by_rallocx(before_growing());
    heap_truth("before_growing", 100, 1, 0);
    heap_truth("by_rallocx", SIZE, 1, 1);
    resized_in_place();
    truth("inuse_space", "resized_in_place", 0);
}
