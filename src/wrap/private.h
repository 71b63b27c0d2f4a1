/* What libwickprof-wrap.a and the library share. It is no part of the API. */
#pragma once

#include <stddef.h>
#include <wickprof.h>

/* The archive defines it, and the library sees by it that the executable's own calls reach it. */
WICK_API extern const char wick_private_wrapped;

WICK_API void *wick_private_allocated(void *block, size_t size);
WICK_API void wick_private_freeing(void *block);

/* realloc ignores the last argument, which is rallocx's. */
typedef void *wick_private_resizer(void *block, size_t size, int flags);
WICK_API void *wick_private_resize(wick_private_resizer *real, void *block, size_t size, int flags);
