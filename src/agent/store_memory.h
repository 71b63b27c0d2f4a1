/* The memory behind this process's store. Signal-safe in a child; the first is ordinary code. */
#pragma once

#include <stdbool.h>

/* Makes the store, in the place of one that was inherited, and hands it to the collector. False for
 * lack of memory. */
bool wp_store_memory_create(void);

/* Whether the limit on file size leaves room for a store that another process can read. */
bool wp_store_memory_can_be_shared(void);

/* Lets go of the store, once nothing is recorded. An empty one takes its place, since a thread may
 * still have the address. The next to be created takes that place in turn. Signal-safe. */
void wp_store_memory_withdraw(void);
bool wp_store_memory_is_withdrawn(void);
