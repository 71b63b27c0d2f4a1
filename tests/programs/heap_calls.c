/* Allocates through every call of the malloc family. */
#include <malloc.h>

#include "heap_calls.h"

static char text[SIZE];

static void *aligned_by_posix(void) {
    void *block;
    return posix_memalign(&block, 256, SIZE) ? NULL : block;
}

ALLOCATION(by_malloc, malloc(SIZE), free(block))
ALLOCATION(by_calloc, calloc(SIZE / 8, 8), free(block))
ALLOCATION(by_realloc, realloc(used(NULL), SIZE), free(block))
ALLOCATION(by_reallocarray, reallocarray(NULL, SIZE / 8, 8), free(block))
ALLOCATION(by_posix_memalign, aligned_by_posix(), free(block))
ALLOCATION(by_aligned_alloc, aligned_alloc(64, SIZE), free(block))
ALLOCATION(by_memalign, memalign(128, SIZE), free(block))
ALLOCATION(by_valloc, valloc(SIZE), free(block))
ALLOCATION(by_pvalloc, pvalloc(SIZE), free(block))
ALLOCATION(by_strdup, strdup(text), free(block))

SITE void *before_growing(void) {
    return used(malloc(100));
}

SITE void *grows(void *block) {
    return used(realloc(block, SIZE));
}

SITE void *fails_to_grow(void *block) {
    return used(realloc(block, (size_t)used((void *)(SIZE_MAX / 2))));
}

int main(int argc, char **argv) {
    memset(text, 'x', SIZE - 1);
    try_by_malloc();
    try_by_calloc();
    try_by_realloc();
    try_by_reallocarray();
    try_by_posix_memalign();
    try_by_aligned_alloc();
    try_by_memalign();
    try_by_valloc();
    if (argument(argc, argv, 1, 1)) /* jemalloc has none, and cannot free the C library's */
        try_by_pvalloc();
    if (!getenv("PORT_LACKS_TABLES")) /* its caller is found through the C library */
        try_by_strdup();

    /* A block belongs to whoever last resized it. */
    CHECK(!fails_to_grow(grows(before_growing())));
    heap_truth("before_growing", 100, 1, 0);
    heap_truth("grows", SIZE, 1, 1);
    truth("inuse_space", "fails_to_grow", 0);
    truth("alloc_space", "fails_to_grow", 0);
}
