/* A store that another process handed over as a descriptor. Ordinary code. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Maps it for reading; the caller unmaps it. Anything that could shrink under us is refused. */
int wp_shared_store_map(int fd, void **region, size_t *size, struct wp_error *error);
