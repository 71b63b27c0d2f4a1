/* Leaves a function that has no unwind table, by reading its code from the current instruction to a
 * return, and doing what that does to the stack and frame pointers. This covers PLT stubs,
 * assembly, trampolines and much generated code. Only for x86-64. Signal-safe. */
#pragma once

#include "unwind/arch.h"
#include "unwind/memory.h"

struct wp_maybe {
    uintptr_t value;
    bool known;
};

/* One way through the code. */
struct wp_code_path {
    uintptr_t pc;
    struct wp_maybe sp, fp;
    uintptr_t stale_below; /* the path would have overwritten the stack up to here */
    uintptr_t saved_at;    /* where it would have saved the frame pointer, or 0 */
    struct wp_maybe saved;
    uintptr_t call_sp; /* the highest at a call */
};

/* Too large for a host's stack. */
struct wp_lookahead {
    unsigned budget; /* instructions, for the whole walk */
    bool foreign;
    uintptr_t code_start;
    size_t code_size;
    uint8_t code[256];
    unsigned pending_count, seen_count;
    struct wp_code_path pending[12];
    uintptr_t seen[64]; /* the targets of jumps */
};

WP_INLINE void wp_lookahead_begin(struct wp_lookahead *lookahead, bool foreign) {
    lookahead->budget = 4096;
    lookahead->foreign = foreign;
    lookahead->code_size = 0;
}

/* Gives the caller's pc and sp, and its frame pointer if that can be known. False if no path leads
 * to a return by steps that we understand. The caller holds wp_modules_pin. */
bool wp_look_ahead(struct wp_lookahead *lookahead, const struct wp_regs *regs, bool after_call,
                   struct wp_memory *stack, struct wp_regs *caller);
