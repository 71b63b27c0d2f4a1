/* The C library's results for overflow, zero sizes, alignment, failed realloc and usable size. */
#include <malloc.h>

#include "host.h"

#define REFUSED(call) (errno = 0, !used(call) && *(volatile int *)&errno == ENOMEM)

static volatile size_t huge = SIZE_MAX - 64, zero = 0;

static bool aligned(void *block, size_t alignment) {
    bool good = used(block) && (uintptr_t)used(block) % alignment == 0;
    free(block);
    return good;
}

static void resize(size_t size) {
    static char *volatile block;
    CHECK((block = realloc(NULL, size)) && malloc_usable_size(block) >= size);
    memset(block, 7, malloc_usable_size(block));
    CHECK(REFUSED(realloc(used(block), huge)) && block[size - 1] == 7);
    CHECK((block = realloc(block, 3 * size)) && block[size - 1] == 7);
    CHECK(!realloc(block, zero));
    CHECK((block = calloc(size, 1)) && !*block && !memcmp(block, block + 1, size - 1));
    free(block);
}

int main(void) {
    size_t page = (size_t)getpagesize(), size = 0;
    FOR_A_WHILE {
        void *block = NULL;
        size = size % 70000 + 997;
        CHECK(REFUSED(malloc(huge)) && REFUSED(calloc(huge / 2, 4)));
        CHECK(REFUSED(reallocarray(NULL, huge / 2, 4)));
        CHECK(aligned(malloc(zero), 1));
        resize(size);
        CHECK(posix_memalign(&block, 24 + zero, size) == EINVAL);
        CHECK(posix_memalign(&block, 64, huge) == ENOMEM);
        CHECK(!posix_memalign(&block, 256, size) && aligned(block, 256));
        CHECK(aligned(aligned_alloc(65536, 65536), 65536));
        CHECK(aligned(memalign(128, size), 128));
        CHECK(aligned(valloc(size), page) && aligned(pvalloc(size), page));
        host_allocate(size);
    }
    return ok();
}
