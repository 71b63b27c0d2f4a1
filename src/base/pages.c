#include "base/pages.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "base/syscall.h"

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif
#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#else
#define SYS_MAP SYS_mmap
#endif

#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

enum { MOST_LISTED = 64, ONE_PAGE = 1, SMALLEST_PAGE = 4096 };

_Atomic bool wp_pages_are_locked;
static struct { _Atomic uintptr_t start, size; } listed[MOST_LISTED];

void (*_Atomic wp_pages_observer)(struct wp_range range, bool is_made);

static void *announce(void *pages, size_t size, bool is_made) {
    void (*observer)(struct wp_range range, bool is_made) = wp_pages_observer;
    if (pages && observer)
        observer((struct wp_range){(uintptr_t)pages, (uintptr_t)pages + size}, is_made);
    return pages;
}

static void *if_mapped(long result) {
    return (unsigned long)result > -4096UL ? NULL : (void *)result;
}

/* A locked mapping counts against the host's limit and is filled at once. One that is unlocked
 * while it is a single page stays so as it grows. */
static void *map_unlocked(void *address, size_t size, int protection, int flags, int fd) {
    void *first = if_mapped(wp_syscall(SYS_MAP, NULL, ONE_PAGE, protection, flags, fd, 0));
    if (!first)
        return NULL;
    wp_syscall(SYS_munlock, first, ONE_PAGE);
    void *all = if_mapped(wp_syscall(SYS_mremap, first, ONE_PAGE, size,
                                     MREMAP_MAYMOVE | (address ? MREMAP_FIXED : 0), address));
    if (!all)
        wp_syscall(SYS_munmap, first, ONE_PAGE);
    return all;
}

static void *map(void *address, size_t size, int protection, int flags, int fd) {
    if (wp_pages_are_locked && size > SMALLEST_PAGE)
        return map_unlocked(address, size, protection, flags, fd);
    flags |= address ? MAP_FIXED : 0;
    return if_mapped(wp_syscall(SYS_MAP, address, size, protection, flags, fd, 0));
}

void *wp_pages_map(void *address, size_t size, int protection, int flags, int fd) {
    void *pages = map(address, size, protection, flags, fd);
    for (size_t i = 0; pages && !address && i < MOST_LISTED; i++) {
        if (atomic_compare_exchange_strong(&listed[i].start, &(uintptr_t){0}, (uintptr_t)pages)) {
            listed[i].size = size;
            break;
        }
    }
    return address ? pages : announce(pages, size, true);
}

struct wp_range wp_pages_next(uintptr_t address) {
    struct wp_range next = {UINTPTR_MAX, 0};
    for (size_t i = 0; i < MOST_LISTED; i++) {
        struct wp_range range = {listed[i].start, listed[i].start + listed[i].size};
        if (range.start && range.end > address && range.start < next.start)
            next = range;
    }
    return next;
}

void *wp_pages_unlisted(size_t size) {
    return announce(map(NULL, size, PROT_READ | PROT_WRITE, PRIVATE, -1), size, true);
}

void *wp_pages_private(void *address, size_t size) {
    void *pages = wp_pages_map(address, size, PROT_READ | PROT_WRITE, PRIVATE, -1);
    /* One touch of a huge page would make 2 MiB resident. */
    if (pages && size >= 2 << 20)
        wp_syscall(SYS_madvise, pages, size, MADV_NOHUGEPAGE);
    return pages;
}

void *wp_pages_unforked(void *address, size_t size) {
    void *pages = wp_pages_private(address, size);
    if (pages)
        wp_syscall(SYS_madvise, pages, size, MADV_WIPEONFORK);
    return pages;
}

static void unlist(void *address) {
    for (size_t i = 0; i < MOST_LISTED; i++)
        if (listed[i].start == (uintptr_t)address) {
            listed[i].size = 0;
            listed[i].start = 0;
        }
}

void wp_pages_free(void *address, size_t size) {
    unlist(address);
    wp_syscall(SYS_munmap, announce(address, size, false), size);
}

bool wp_pages_move(void *from, size_t size, void *to) {
    announce(from, size, false);
    bool moved =
        if_mapped(wp_syscall(SYS_mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to));
    if (moved)
        unlist(from);
    return moved;
}
