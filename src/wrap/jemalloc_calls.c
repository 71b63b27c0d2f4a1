/* A member of its own, since only jemalloc has the real ones. */
#include "wrap/wrap.h"

WP_WRAP_ALLOCATION(mallocx, "mallocx", (size_t size, int flags), (size, flags), size)
WP_WRAP_FREE(dallocx, "dallocx", (void *block, int flags), (block, flags))
WP_WRAP_FREE(sdallocx, "sdallocx", (void *block, size_t size, int flags), (block, size, flags))

WP_WRAP(void *, rallocx, "rallocx", (void *block, size_t size, int flags)) {
    return wick_private_resize(real_rallocx, block, size, flags);
}
