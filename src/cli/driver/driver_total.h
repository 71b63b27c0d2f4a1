/* All that a driver has recorded, and each reader's place in it. Ordinary code, for one thread at
 * a time. */
#pragma once

#include "base/sample_types.h"
#include "pprof/cursor.h"
#include "pprof/merge.h"

struct wp_driver_total {
    struct wp_merge merge; /* its samples keep their positions */
    enum wp_type type;
    int64_t began, until; /* nanoseconds since the epoch */
};

/* Adds a profile that has one column, and frees it. */
int wp_driver_total_add(struct wp_driver_total *total, struct wp_profile *part,
                        struct wp_error *error);

/* The change since a mark; with no column unless `types` has the driver's. NULL for lack of memory.
 */
struct wp_profile *wp_driver_total_since(const struct wp_driver_total *total,
                                         const struct wp_mark *mark, uint32_t types);

/* Marks the present. False when memory ran out. */
bool wp_driver_total_mark(const struct wp_driver_total *total, struct wp_cursor *cursor);
