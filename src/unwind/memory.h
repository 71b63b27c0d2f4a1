/* Reads that cannot fault, without a SIGSEGV handler. Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

/* A walk's view of the stack. Addresses from `low` up to `high` are read directly, at `shift` bytes
 * further on; others are probed first, unless the view is of a copy. */
struct wp_memory {
    uintptr_t low, high, shift;
    uintptr_t probed_page;
};

/* The part of a thread's stack that is known to be readable. It begins as just the top. */
struct wp_stack_bounds {
    uintptr_t low, high;
    uintptr_t floor; /* at or below this is some other stack */
};

/* Chooses how to probe. Ordinary code. */
void wp_memory_init(bool under_valgrind);

/* Asks the kernel. */
bool wp_memory_readable(uintptr_t address, size_t size);

/* Copies code. What another thread runs `may_vanish` at any moment, so the kernel copies that. */
bool wp_memory_copy(void *to, uintptr_t address, size_t size, bool may_vanish);

/* The view for a walk that starts at `sp` on the calling thread, which learns its bounds. */
struct wp_memory wp_memory_of_stack(struct wp_stack_bounds *bounds, uintptr_t sp);

/* Where `size` bytes of the stack can be read, or NULL. */
const void *wp_memory_probe(struct wp_memory *memory, uintptr_t address, size_t size);

WP_INLINE bool wp_memory_read(struct wp_memory *memory, uintptr_t address, uintptr_t *word) {
    const void *at = (const void *)(address + memory->shift);
    if (WP_UNLIKELY(address < memory->low || address > memory->high - sizeof *word) &&
        !(at = wp_memory_probe(memory, address, sizeof *word)))
        return false;
    __builtin_memcpy(word, at, sizeof *word);
    return true;
}
