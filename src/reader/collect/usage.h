/* What the kernel has counted for each process: time in user code and in the kernel, page faults
 * and disk traffic. Ordinary code, under the collector's lock. It needs only a store's header. */
#pragma once

#include "reader/collect/store_reader.h"

void wp_usage_begin(struct wp_store_reader *reader);
void wp_usage_look(struct wp_store_reader *reader);
void wp_usage_end(struct wp_store_reader *reader);
