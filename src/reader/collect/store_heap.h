/* A store's live heap and its leaks by age, and its heap at the peak. Ordinary code, under the
 * collector's lock.
 */
#pragma once

#include "reader/collect/store_reader.h"

typedef void wp_share_visitor(const struct wp_last_share *share, void *context);

/* A forked child has copies of its parent's blocks. So that a sum has each once, those in `counted`
 * are left out, and the rest are entered there. With NULL the process stands alone. */
void wp_store_heap_each(struct wp_store_reader *reader, struct wp_id_map *counted,
                        wp_share_visitor *visit, void *context);
