/* The stack of a thread that sleeps in another process. Ordinary code. */
#pragma once

#include "reader/foreign/foreign.h"

enum { WP_FOREIGN_DEPTH = 1024 };

struct wp_foreign_stack {
    /* Set by the caller. */
    uint64_t sp, pc;
    size_t max_depth;
    bool is_in_hook; /* then the stack begins with the hook's caller, as the hook's own would */

    uint64_t addresses[WP_FOREIGN_DEPTH]; /* the leaf first, without our own frames */
    size_t depth;
    bool is_truncated;
};

/* The thread may wake meanwhile, so the caller must check afterwards that it has not run. */
void wp_foreign_walk(struct wp_foreign *process, struct wp_foreign_stack *stack);
