/* Keeps the store's table of who mapped which addresses. Every mapping is recorded: there are few.
 * Signal-safe, except as noted; errno is kept. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "store/layout.h"

/* Ordinary code. */
void wp_mapped_find_allocator(void);

/* Until the first of these, a few mappings are remembered with only their callers. */
void wp_mapped_start(void);
void wp_mapped_stop(void);

void wp_mapped_forked(void);

/* After the host's call, which returns to `caller`. */
void wp_mapped_add(const void *start, size_t size, const void *caller);

/* Before the host's call, since another thread may be given the addresses at once. Returns their
 * owner, to put back should the call fail. */
wp_handle wp_mapped_remove(const void *start, size_t size);
void wp_mapped_put_back(const void *start, size_t size, wp_handle owner);
