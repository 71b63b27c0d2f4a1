/* The heap profiles that allocators write themselves. Ordinary code. */
#pragma once

#include "base/error.h"
#include "pprof/profile.h"

/* Reads what jemalloc's prof.dump wrote. The profile, which the caller frees, has addresses and
 * mappings but no names or build ids. Its values are un-sampled, in the columns inuse_objects and
 * inuse_space and, if jemalloc ran with prof_accum, alloc_objects and alloc_space. */
int wp_jemalloc_heap_parse(const void *bytes, size_t size, struct wp_profile **profile,
                           struct wp_error *error);

/* Replaces *profile with one whose stacks end in the allocator's caller, and frees the old one.
 * Symbolize first: an allocator inside the executable is known only by its functions' names. */
int wp_heap_drop_allocator_frames(struct wp_profile **profile, struct wp_error *error);
