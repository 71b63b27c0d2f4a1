/* Runs DWARF call frame instructions, to learn how to leave a function at one address.
 * Signal-safe. */
#pragma once

#include "unwind/arch.h"
#include "unwind/eh_frame.h"

enum wp_cfi_how {
    WP_CFI_SAME,
    WP_CFI_UNDEFINED,
    WP_CFI_AT_OFFSET, /* saved at CFA + value */
    WP_CFI_IS_OFFSET, /* equal to CFA + value */
    WP_CFI_IN_REGISTER,
    WP_CFI_AT_EXPRESSION, /* value points to the expression's length */
    WP_CFI_IS_EXPRESSION,
};

/* The CFA, the caller's stack pointer, is an expression if there is one, else register + offset. */
struct wp_cfi_row {
    const uint8_t *cfa_expression;
    uint64_t cfa_register;
    intptr_t cfa_offset;
    intptr_t value[WP_REG_COUNT];
    uint8_t how[WP_REG_COUNT];
};

/* Too large for a host's stack. */
struct wp_cfi_machine {
    struct wp_cfi_row row, initial, remembered[4];
    unsigned remembered_count;
};

/* Leaves the row for `pc` in machine->row. False for instructions that we cannot follow. */
bool wp_cfi_run(const struct wp_fde *fde, uintptr_t pc, struct wp_cfi_machine *machine);
