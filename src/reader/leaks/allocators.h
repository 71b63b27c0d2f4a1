/* Where an allocator's blocks lie, from its own records in a paused 64-bit process. Records are
 * believed only if they agree with every sample in their range. Ordinary code. */
#pragma once

#include "reader/leaks/spans.h"

/* jemalloc 5 and gperftools' tcmalloc, as shared libraries. False if neither was understood. */
bool wp_slab_heap_add(struct wp_leak_scan *scan, struct wp_spans *spans);

void wp_glibc_heap_add(struct wp_leak_scan *scan, struct wp_spans *spans);

/* What a free chunk holds is stale, even if something still points to it. */
bool wp_glibc_chunk_is_free(struct wp_leak_scan *scan, const struct wp_heap_span *heap,
                            struct wp_block block);
