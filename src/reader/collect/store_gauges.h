/* A store's live heap and threads. Ordinary code, under the collector's lock, after a refresh. */
#pragma once

#include "reader/collect/store_reader.h"

/* `counted` is as in store_heap.h. */
void wp_store_gauges_add(struct wp_store_reader *reader, struct wp_id_map *counted);

/* For a process that has ended: keeps them as its remains. */
void wp_store_gauges_leave(struct wp_store_reader *reader, const char *how);
