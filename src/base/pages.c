#include "base/pages.h"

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

void *wp_pages_map(void *address, size_t size, int protection, int flags, int fd) {
    flags |= address ? MAP_FIXED : 0;
    long result = wp_syscall(SYS_MAP, address, size, protection, flags, fd, 0);
    return (unsigned long)result > -4096UL ? NULL : (void *)result;
}

void *wp_pages_private(void *address, size_t size) {
    void *pages = wp_pages_map(address, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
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

void wp_pages_free(void *address, size_t size) {
    wp_syscall(SYS_munmap, address, size);
}
