/* A store that another process handed over as a descriptor. Ordinary code. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "store/layout.h"

struct wp_shared_store {
    const struct wp_store *header; /* its first page, which keeps all of it alive */
    size_t size;
};

/* Maps it for reading, so that the descriptor may be closed. Anything that could shrink under us is
 * refused. */
int wp_shared_store_map(int fd, struct wp_shared_store *store, struct wp_error *error);
void wp_shared_store_unmap(struct wp_shared_store *store);
