/* Memory straight from the kernel: zeroed, and resident only once touched. Signal-safe. */
#pragma once

#include <stddef.h>

/* Sizes that are a multiple of this suit every page size that we run on. */
enum { WP_LARGEST_PAGE = 65536 };

/* mmap without errno or the host's interposers. NULL on failure. */
void *wp_pages_map(void *address, size_t size, int protection, int flags, int fd);

/* Private memory, or NULL. With an `address` it replaces what was there. */
void *wp_pages_private(void *address, size_t size);

/* The same, but a forked child finds it zeroed. Kernels before 4.14 and emulators ignore that, so
 * a child that knows of the fork calls this again with the address. */
void *wp_pages_unforked(void *address, size_t size);

void wp_pages_free(void *address, size_t size);
