#include "reader/symbol/call_sites.h"

#include <string.h>

enum { LONGEST_CALL = 7 };

/* The size of x86's "call *OPERAND" whose bytes after the opcode start with these. */
static size_t indirect_call_size(unsigned operand, unsigned scaled) {
    unsigned mode = operand >> 6, base = operand & 7;
    if ((operand >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool is_scaled = base == 4, is_absolute = !mode && (is_scaled ? scaled & 7 : base) == 5;
    return 2u + is_scaled + (mode == 2 || is_absolute ? 4 : mode);
}

static bool follows_x86_call(const unsigned char *end) {
    enum { DIRECT = 0xe8, INDIRECT = 0xff };
    for (size_t size = 2; size <= LONGEST_CALL; size++) {
        const unsigned char *start = end - size;
        if (*start == INDIRECT && indirect_call_size(start[1], size > 2 ? start[2] : 0) == size)
            return true;
    }
    return end[-5] == DIRECT;
}

/* BL, or BLR with or without pointer authentication. */
static bool follows_aarch64_call(const unsigned char *end) {
    uint32_t word;
    memcpy(&word, end - sizeof word, sizeof word);
    return word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000;
}

enum wp_call_site wp_call_site_at(struct wp_elf *elf, uint64_t address) {
    unsigned char code[LONGEST_CALL + 1];
    const unsigned char *at = code + LONGEST_CALL;
    if (!wp_elf_read_at(elf, address - LONGEST_CALL, code, sizeof code))
        return WP_CALL_UNKNOWN;
    if (elf->header.e_machine == EM_X86_64 || elf->header.e_machine == EM_386)
        return follows_x86_call(at) || follows_x86_call(at + 1) ? WP_CALL_FOUND : WP_CALL_ABSENT;
    if (elf->header.e_machine == EM_AARCH64)
        return follows_aarch64_call(at + (address & 1)) ? WP_CALL_FOUND : WP_CALL_ABSENT;
    return WP_CALL_UNKNOWN;
}
