/* Finds a process's sampled blocks to which no pointer leads. Ordinary code.
 *
 * The process is paused, its allocator's memory is cut into blocks, and those are marked that can
 * be reached from everything else. Whatever is not understood counts as a root, so doubt hides a
 * leak and never makes one up. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "store/snapshot.h"

struct wp_leak_request {
    pid_t pid;
    uint64_t start_time; /* of its store, which tells it from a later process with that pid */
    uint64_t memory;     /* the most that the scan may take */
};

struct wp_leak_figures {
    uint64_t pause;   /* nanoseconds */
    uint64_t samples; /* how many were looked for */
    uint64_t alone;   /* those among blocks whose bounds are unknown */
};

struct wp_leaks {
    struct wp_leak_figures figures;
    /* Their addresses are 0: in the process itself, they would hide the leaks from the
     * next scan. */
    WP_VEC(struct wp_snapshot_block) blocks;
};

/* The process may be our own. An error's text is a clause about it, such as "it has ended", and
 * -EPERM says that root might succeed. */
int wp_leaks_find(const struct wp_leak_request *request, struct wp_leaks *leaks,
                  struct wp_error *error);
