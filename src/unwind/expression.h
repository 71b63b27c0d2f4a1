/* The DWARF expressions that unwind tables use: PLT stubs, realigned stacks, hand-written
 * assembly. Signal-safe. */
#pragma once

#include "unwind/arch.h"
#include "unwind/memory.h"

/* `expression` points to its length, which wp_cfi_run has checked. `first`, unless NULL, is on the
 * stack at the start. False when it needs an unknown register, operation or address. */
bool wp_expression_run(const uint8_t *expression, const struct wp_regs *regs,
                       struct wp_memory *memory, const uintptr_t *first, uintptr_t *result);
