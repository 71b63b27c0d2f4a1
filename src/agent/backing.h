/* The memory behind this process's store, and its hand-over to `wickprof run`. Signal-safe. */
#pragma once

#include <stdbool.h>

/* Makes the store, in the place of one that was inherited. False for lack of memory. */
bool wp_backing_create(void);

/* Asks `wickprof run` for a dump. */
void wp_backing_request_dump(void);
