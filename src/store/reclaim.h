/* Takes back a store's oldest segments. Ordinary code, for one reader: the collector, or else the
 * host's own. It closes them, has them collected, and wipes them. Sets have a bit for each segment.
 */
#pragma once

#include "store/snapshot.h"

/* Closes all but the newest half, or with `is_hurried` all but the current one. Gives those to
 * which nothing can be written any more. It needs only the header. */
uint32_t wp_store_close_oldest(const struct wp_snapshot *snapshot, bool is_hurried);

void wp_store_wipe(const struct wp_snapshot *snapshot, uint32_t segments);
