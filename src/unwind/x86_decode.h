/* Takes apart an x86-64 instruction, as far as it takes to follow the stack. Signal-safe. */
#pragma once

#include "unwind/bytes.h"

enum { WP_X86_LONGEST = 15 };

/* Registers as instructions number them, which is not as DWARF does. */
enum { WP_X86_SP = 4, WP_X86_FP = 5, WP_X86_PC = 16, WP_X86_NONE };

struct wp_x86_instruction {
    uint16_t opcode; /* with its map in the high byte: 0, 1 for 0f, 2 for 0f 38, and so on */
    uint8_t length;
    bool is_wide, is_narrow; /* its operands have 64 bits, or 16 */
    uint8_t reg;             /* from ModRM or the opcode. In a group, it says which operation. */
    uint8_t rm;              /* the other operand, if that is a register */
    uint8_t base;            /* else its base, if it is only that and a displacement */
    int32_t displacement;
    int64_t immediate;
    uint16_t written; /* a bit for each register that it names and may change */
};

/* False for what is cut short, privileged, a trap or unknown. */
bool wp_x86_decode(struct wp_bytes bytes, struct wp_x86_instruction *instruction);
