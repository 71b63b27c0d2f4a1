#include "unwind/frame_pointer.h"

#include <string.h>

#include "unwind/x86_decode.h"

enum {
    PROLOGUE_BYTES = 192,
    ARGUMENT_BYTES = 64,
    FARTHEST = 256 << 10,
    LONGEST_FUNCTION = 64 << 10
};

#if defined(__x86_64__)

/* How far the prologue takes the stack pointer below the frame pointer. */
static uintptr_t frame_size(const uint8_t *code, size_t size) {
    enum { ADD = 0, SUBTRACT = 5 };
    struct wp_x86_instruction at;
    uintptr_t below = 0;
    bool is_set = false;
    for (struct wp_bytes bytes = {code, code + size, false}; wp_x86_decode(bytes, &at);
         bytes.at += at.length) {
        bool changes_sp = (at.opcode == 0x81 || at.opcode == 0x83) && at.rm == WP_X86_SP;
        if (!is_set)
            is_set = at.opcode == 0x89 && at.reg == WP_X86_SP && at.rm == WP_X86_FP;
        else if ((at.opcode & ~7) == 0x50)
            below += sizeof below;
        else if (changes_sp && at.reg % 8 == SUBTRACT && at.immediate > 0)
            below += (uintptr_t)at.immediate;
        else if (changes_sp && at.reg % 8 == ADD && at.immediate < 0)
            below -= (uintptr_t)at.immediate;
        else if (changes_sp || at.opcode == 0xe8 || at.opcode == 0xe9 || at.opcode == 0xeb ||
                 at.opcode == 0xff || (at.opcode & ~15) == 0x70 || (at.opcode & ~15) == 0x180)
            break;
    }
    return below;
}

/* Whether the bytes may be `sub reg, rsp`, `and n, rsp` or `mov reg, rsp`, other than from rbp. */
static bool moves_sp_freely(const uint8_t code[4]) {
    bool has_sp = (code[0] & ~4) == 0x48 && (code[2] & 0xc7) == 0xc4;
    return has_sp &&
           (code[1] == 0x29 || (code[1] == 0x89 && (code[0] != 0x48 || code[2] != 0xec)) ||
            ((code[1] & ~2) == 0x81 && code[2] == 0xe4));
}

/* Where the call that ends at `after` goes, or 0 if it does not say. */
static uintptr_t target_of(const uint8_t code[WP_CALL_BYTES], uintptr_t after) {
    int32_t distance;
    memcpy(&distance, code + WP_CALL_BYTES - sizeof distance, sizeof distance);
    return code[WP_CALL_BYTES - 5] == 0xe8 ? after + (uintptr_t)(intptr_t)distance : 0;
}

#elif defined(__aarch64__)

static uintptr_t frame_size(const uint8_t *code, size_t size) {
    uintptr_t below = 0;
    bool is_set = false;
    for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, code + at, sizeof word);
        uintptr_t number = (uintptr_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
        bool sets = !is_set && (word & 0xff8003ff) == 0x910003fd;  /* add x29, sp, #n */
        if (sets || (is_set && (word & 0xff8003ff) == 0xd10003ff)) /* sub sp, sp, #n */
            below += number;
        else if (is_set && (word & 0x1c000000) == 0x14000000) /* any branch */
            break;
        is_set |= sets;
    }
    return below;
}

static bool moves_sp_freely(const uint8_t code[4]) {
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return (word & 0xffe003ff) == 0xcb2003ff ||                         /* sub sp, sp, xN */
           ((word & 0xfffffc1f) == 0x9100001f && word != 0x910003bf) || /* mov sp, xN */
           (word & 0xff80001f) == 0x9200001f;                           /* and sp, xN, #n */
}

static uintptr_t target_of(const uint8_t code[WP_CALL_BYTES], uintptr_t after) {
    uint32_t word;
    memcpy(&word, code + WP_CALL_BYTES - sizeof word, sizeof word);
    return (word & 0xfc000000) == 0x94000000
               ? after - sizeof word + (uintptr_t)(intptr_t)((int32_t)(word << 6) >> 4)
               : 0;
}

#else

static uintptr_t frame_size(const uint8_t *code, size_t size) {
    return (void)code, (void)size, UINTPTR_MAX;
}

static bool moves_sp_freely(const uint8_t code[4]) {
    return code;
}

static uintptr_t target_of(const uint8_t code[WP_CALL_BYTES], uintptr_t after) {
    return (void)code, (void)after, 0;
}

#endif

/* It has not if it uses alloca or an array of variable length, or aligns its stack. */
static bool has_fixed_frame(const struct wp_fde *fde, uint8_t *room, size_t size) {
    enum { WINDOW = 4 };
    for (uintptr_t at = fde->start; at + WINDOW <= fde->end; at += size - WINDOW) {
        size_t count = WP_MIN(size, (size_t)(fde->end - at));
        if (at - fde->start > LONGEST_FUNCTION || !wp_memory_copy(room, at, count, true))
            return false;
        for (size_t i = 0; i + WINDOW <= count; i += WP_REG_LINK < 0 ? 1 : WINDOW)
            if (moves_sp_freely(room + i))
                return false;
    }
    return true;
}

/* A frame's unused parts hold the return addresses of calls that are long over. So the search
 * begins where the prologue says. Unless that is the whole frame, it takes only a call to this very
 * function.
 */
bool wp_find_frame_pointer(struct wp_walk *walk) {
    const struct wp_cfi_row *row = &walk->machine.row;
    uint64_t link = walk->fde.return_column;
    uint8_t *code = walk->lookahead.code;
    size_t size = WP_MIN(walk->regs.pc - walk->fde.start, (uintptr_t)PROLOGUE_BYTES);
    walk->lookahead.code_size = 0;
    if (row->how[link] != WP_CFI_AT_OFFSET || !wp_memory_copy(code, walk->fde.start, size, true))
        return false;
    uintptr_t below = frame_size(code, size), after;
    bool is_fixed = has_fixed_frame(&walk->fde, code, sizeof walk->lookahead.code);
    for (uintptr_t extra = 0; below != UINTPTR_MAX && extra < FARTHEST; extra += sizeof after) {
        uintptr_t fp = walk->regs.value[WP_REG_SP] + below + extra;
        if (!wp_memory_read(&walk->memory, fp + (uintptr_t)(row->cfa_offset + row->value[link]),
                            &after))
            return false;
        after = wp_code_address(after);
        struct wp_module module;
        if (!wp_module_find(after, &module) ||
            !wp_memory_copy(code, after - WP_CALL_BYTES, WP_CALL_BYTES, true) ||
            !wp_ends_with_call(code) ||
            ((!is_fixed || extra > ARGUMENT_BYTES) && target_of(code, after) != walk->fde.start))
            continue;
        walk->regs.value[WP_REG_FP] = fp;
        walk->regs.known |= WP_REG_BIT(WP_REG_FP);
        return true;
    }
    return false;
}
