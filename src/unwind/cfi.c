#include "unwind/cfi.h"

#include <string.h>

enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These three have an operand in their low six bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

/* Rules for vector and floating-point registers are read and dropped. */
static void set_rule(struct wp_cfi_row *row, uint64_t reg, enum wp_cfi_how how, intptr_t value) {
    if (reg < WP_REG_COUNT) {
        row->how[reg] = (uint8_t)how;
        row->value[reg] = value;
    }
}

static void restore_rule(struct wp_cfi_machine *machine, uint64_t reg) {
    if (reg < WP_REG_COUNT)
        set_rule(&machine->row, reg, machine->initial.how[reg], machine->initial.value[reg]);
}

static const uint8_t *skip_expression(struct wp_bytes *bytes) {
    const uint8_t *start = bytes->at;
    wp_bytes_take(bytes, wp_bytes_uleb(bytes));
    return start;
}

static intptr_t scaled(const struct wp_fde *fde, struct wp_bytes *bytes, bool is_signed) {
    return (intptr_t)(wp_bytes_leb(bytes, is_signed) * (uint64_t)fde->data_unit);
}

/* The instructions that name a register and give its rule. */
static bool run_register_rule(uint8_t op, const struct wp_fde *fde, struct wp_bytes *bytes,
                              struct wp_cfi_machine *machine) {
    struct wp_cfi_row *row = &machine->row;
    uint64_t reg = wp_bytes_uleb(bytes);
    switch (op) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        set_rule(row, reg, WP_CFI_AT_OFFSET, scaled(fde, bytes, op == CFA_OFFSET_EXTENDED_SF));
        return true;
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        set_rule(row, reg, WP_CFI_IS_OFFSET, scaled(fde, bytes, op == CFA_VAL_OFFSET_SF));
        return true;
    case CFA_RESTORE_EXTENDED:
        restore_rule(machine, reg);
        return true;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        set_rule(row, reg, op == CFA_UNDEFINED ? WP_CFI_UNDEFINED : WP_CFI_SAME, 0);
        return true;
    case CFA_REGISTER:
        set_rule(row, reg, WP_CFI_IN_REGISTER, (intptr_t)wp_bytes_uleb(bytes));
        return true;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION:
        set_rule(row, reg, op == CFA_EXPRESSION ? WP_CFI_AT_EXPRESSION : WP_CFI_IS_EXPRESSION,
                 (intptr_t)skip_expression(bytes));
        return true;
    default:
        return false;
    }
}

/* The instructions that change the row. */
static bool run_change(uint8_t op, const struct wp_fde *fde, struct wp_bytes *bytes,
                       struct wp_cfi_machine *machine) {
    struct wp_cfi_row *row = &machine->row;
    switch (op) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* every return address is stripped of its signature */
        return true;
    case CFA_GNU_ARGS_SIZE:
        wp_bytes_uleb(bytes);
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count >= WP_COUNT(machine->remembered))
            return false;
        machine->remembered[machine->remembered_count++] = *row;
        return true;
    case CFA_RESTORE_STATE:
        if (!machine->remembered_count)
            return false;
        *row = machine->remembered[--machine->remembered_count];
        return true;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
        row->cfa_expression = NULL;
        row->cfa_register = wp_bytes_uleb(bytes);
        if (op != CFA_DEF_CFA_REGISTER)
            row->cfa_offset =
                op == CFA_DEF_CFA ? (intptr_t)wp_bytes_uleb(bytes) : scaled(fde, bytes, true);
        return true;
    case CFA_DEF_CFA_OFFSET:
        row->cfa_offset = (intptr_t)wp_bytes_uleb(bytes);
        return true;
    case CFA_DEF_CFA_OFFSET_SF:
        row->cfa_offset = scaled(fde, bytes, true);
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        row->cfa_expression = skip_expression(bytes);
        return true;
    default:
        return run_register_rule(op, fde, bytes, machine);
    }
}

static bool run(const struct wp_fde *fde, struct wp_bytes bytes, uintptr_t pc,
                struct wp_cfi_machine *machine) {
    for (uintptr_t location = fde->start; bytes.at < bytes.end && location <= pc;) {
        uint8_t op = wp_bytes_byte(&bytes), operand = op & 0x3f;
        if (op >= CFA_RESTORE)
            restore_rule(machine, operand);
        else if (op >= CFA_OFFSET)
            set_rule(&machine->row, operand, WP_CFI_AT_OFFSET, scaled(fde, &bytes, false));
        else if (op >= CFA_ADVANCE_LOC)
            location += operand * fde->code_unit;
        else if (op == CFA_ADVANCE_LOC1)
            location += wp_bytes_unsigned(&bytes, 1) * fde->code_unit;
        else if (op == CFA_ADVANCE_LOC2)
            location += wp_bytes_unsigned(&bytes, 2) * fde->code_unit;
        else if (op == CFA_ADVANCE_LOC4)
            location += wp_bytes_unsigned(&bytes, 4) * fde->code_unit;
        else if (op == CFA_SET_LOC)
            location = fde->bias + wp_eh_pointer(&bytes, fde->pointer_encoding);
        else if (!run_change(op, fde, &bytes, machine))
            return false;
    }
    return !bytes.failed;
}

bool wp_cfi_run(const struct wp_fde *fde, uintptr_t pc, struct wp_cfi_machine *machine) {
    memset(&machine->row, 0, sizeof machine->row);
    machine->initial = machine->row;
    machine->remembered_count = 0;
    if (fde->return_column >= WP_REG_COUNT || !run(fde, fde->initial, UINTPTR_MAX, machine))
        return false;
    machine->initial = machine->row;
    return run(fde, fde->instructions, pc, machine);
}
