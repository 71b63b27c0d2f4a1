/* Memory straight from the kernel: zeroed, and resident only once touched. Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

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

/* Puts the pages in the place of others of the same size, in one step. */
bool wp_pages_move(void *from, size_t size, void *to);

/* Set while the host has asked for all new memory to be locked. Ours then avoids that. */
extern WP_HIDDEN _Atomic bool wp_pages_are_locked;

struct wp_range {
    uintptr_t start, end;
};

/* Unless NULL, it is told of each mapping that is made here, and of each that is about to go. */
extern WP_HIDDEN void (*_Atomic wp_pages_observer)(struct wp_range range, bool is_made);

/* The lowest mapping made here that ends above `address`; its end is 0 if there is none. Only the
 * first few dozen are known, so one of many alike is made by wp_pages_unlisted. */
struct wp_range wp_pages_next(uintptr_t address);
void *wp_pages_unlisted(size_t size);
