#include "reader/symbol/dwarf_lines.h"

#include <dwarf.h>

static uint64_t take_leb(struct wp_slice *rest) {
    uint64_t number = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80; shift += 7) {
        byte = wp_slice_take_number(rest, 1);
        number |= shift < 64 ? (byte & 0x7f) << shift : 0;
    }
    return number;
}

static void move_if_discarded(struct wp_slice address, bool starts_sequence, bool *is_discarded) {
    if (starts_sequence)
        *is_discarded =
            wp_slice_take_number(&(struct wp_slice){address.data, address.size}, address.size) <= 1;
    if (*is_discarded && address.size == sizeof(uint64_t))
        memcpy(address.data, &(uint64_t){UINT64_C(0xf) << 60}, address.size);
    else if (*is_discarded && address.size == sizeof(uint32_t))
        memcpy(address.data, &(uint32_t){UINT32_C(0xf) << 28}, address.size);
}

static void edit_program(struct wp_slice program, struct wp_slice operand_counts) {
    bool starts_sequence = true, is_discarded = false;
    while (program.size) {
        size_t opcode = (size_t)wp_slice_take_number(&program, 1);
        if (opcode > operand_counts.size)
            continue;
        if (opcode == DW_LNS_fixed_advance_pc) {
            wp_slice_take(&program, sizeof(uint16_t));
        } else if (opcode) {
            for (unsigned i = 0; i < operand_counts.data[opcode - 1] && program.size; i++)
                take_leb(&program);
        } else {
            uint64_t size = take_leb(&program);
            struct wp_slice operands = wp_slice_take(&program, size);
            uint64_t extended = wp_slice_take_number(&operands, 1);
            if (extended == DW_LNE_set_address)
                move_if_discarded(operands, starts_sequence, &is_discarded);
            if (extended == DW_LNE_set_address || extended == DW_LNE_end_sequence)
                starts_sequence = extended == DW_LNE_end_sequence;
        }
    }
}

void wp_dwarf_lines_move_discarded(struct wp_slice section) {
    while (section.size) {
        size_t offset_size = sizeof(uint32_t);
        uint64_t size = wp_slice_take_number(&section, offset_size);
        if (size == UINT32_MAX)
            size = wp_slice_take_number(&section, offset_size = sizeof(uint64_t));
        struct wp_slice table = wp_slice_take(&section, size);
        uint64_t version = wp_slice_take_number(&table, sizeof(uint16_t));
        wp_slice_take(&table, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
        uint64_t header_size = wp_slice_take_number(&table, offset_size);
        struct wp_slice header = wp_slice_take(&table, header_size);
        wp_slice_take(&header, version >= 4 ? 5 : 4); /* what special opcodes mean */
        uint64_t first_special = wp_slice_take_number(&header, 1);
        edit_program(table, wp_slice_take(&header, first_special - 1));
    }
}
