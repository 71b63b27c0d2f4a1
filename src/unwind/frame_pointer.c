#include "unwind/frame_pointer.h"

#include <string.h>

#include "unwind/tables.h"
#include "unwind/x86_decode.h"

enum {
    PROLOGUE_BYTES = 192,
    ARGUMENT_BYTES = WP_REG_LINK < 0 ? 64 : 0, /* that may be pushed after the prologue */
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
    return is_set ? below : UINTPTR_MAX;
}

static bool moves_sp_freely(const uint8_t code[4]) {
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return (word & 0xffe003ff) == 0xcb2003ff ||                         /* sub sp, sp, xN */
           ((word & 0xfffffc1f) == 0x9100001f && word != 0x910003bf) || /* mov sp, xN */
           (word & 0xffe0f81f) == 0x0420501f ||                         /* addvl sp */
           (word & 0xff80001f) == 0x9200001f;                           /* and sp, xN, #n */
}

/* The function that a PLT stub leads to, or `address` if that is no stub. */
static uintptr_t past_stub(uintptr_t address) {
    const uint32_t bti_c = 0xd503245f;
    uint32_t words[3];
    if (!wp_memory_copy(words, address, sizeof words, true))
        return address;
    const uint32_t *stub = words + (words[0] == bti_c);
    if ((stub[0] & 0x9f00001f) != 0x90000010 || (stub[1] & 0xffc003ff) != 0xf9400211)
        return address;
    /* adrp x16, page; ldr x17, [x16, #offset] */
    intptr_t pages = (intptr_t)((int32_t)(stub[0] << 8) >> 13) * 4 + (stub[0] >> 29 & 3);
    uintptr_t page = (address + (words[0] == bti_c) * sizeof *words) / 4096 + (uintptr_t)pages, to;
    return wp_memory_copy(&to, page * 4096 + (stub[1] >> 10 & 0xfff) * sizeof to, sizeof to, true)
               ? to
               : 0;
}

static uintptr_t target_of(const uint8_t code[WP_CALL_BYTES], uintptr_t after) {
    uint32_t word;
    memcpy(&word, code + WP_CALL_BYTES - sizeof word, sizeof word);
    return (word & 0xfc000000) == 0x94000000
               ? past_stub(after - sizeof word + (uintptr_t)(intptr_t)((int32_t)(word << 6) >> 4))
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

#ifdef __aarch64__

/* Where the function of walk->fde has its own return address while it makes the call that ends at
 * `after`, from its stack pointer. UINTPTR_MAX if that is unknown. */
static uintptr_t place_of_link(struct wp_walk *walk, uintptr_t after) {
    const struct wp_cfi_row *row = &walk->machine.row;
    uint8_t *code = walk->lookahead.code;
    size_t size = WP_MIN(after - walk->fde.start, (uintptr_t)PROLOGUE_BYTES);
    if (!wp_cfi_run(&walk->fde, after - 1, &walk->machine) || row->cfa_expression ||
        row->how[WP_REG_LINK] != WP_CFI_AT_OFFSET)
        return UINTPTR_MAX;
    uintptr_t place = (uintptr_t)(row->cfa_offset + row->value[WP_REG_LINK]);
    if (row->cfa_register == WP_REG_SP)
        return place;
    uintptr_t below = row->cfa_register == WP_REG_FP &&
                              has_fixed_frame(&walk->fde, code, sizeof walk->lookahead.code) &&
                              wp_memory_copy(code, walk->fde.start, size, true)
                          ? frame_size(code, size)
                          : UINTPTR_MAX;
    return below == UINTPTR_MAX ? below : below + place;
}

/* Counts the calls of `leaf` in `function` that fit `place`, and leaves the end of one in `*after`.
 */
static size_t count_calls(struct wp_walk *walk, uintptr_t function, uintptr_t leaf, uintptr_t place,
                          uintptr_t *after) {
    enum { WORD = 4 };
    uint8_t code[WP_CALL_BYTES + 256];
    size_t count = 0;
    if (!wp_module_find(function, &walk->module) ||
        !wp_module_entry(&walk->module, function, &walk->fde) || walk->fde.start != function ||
        walk->fde.end - function > LONGEST_FUNCTION)
        return 0;
    for (uintptr_t at = function, size; at < walk->fde.end; at += size) {
        size = WP_MIN(walk->fde.end - at, sizeof code - WP_CALL_BYTES);
        if (!wp_memory_copy(code + WP_CALL_BYTES, at, size, true))
            return 0;
        for (size_t end = WORD; end <= size; end += WORD)
            if (target_of(code + end, at + end) == leaf && place_of_link(walk, at + end) == place)
                *after = at + end, count++;
    }
    return count;
}

/* The caller's own return address is on the stack, and the call before that address names the
 * caller. It must call the leaf, and have its return address in just that place when it does. */
bool wp_find_caller_of_leaf(struct wp_walk *walk) {
    enum { LARGEST_FRAME = 16 << 10 };
    const struct wp_cfi_row *row = &walk->machine.row;
    if (row->cfa_expression || row->cfa_register != WP_REG_SP)
        return false;
    uintptr_t leaf = walk->fde.start, sp = walk->regs.value[WP_REG_SP] + (uintptr_t)row->cfa_offset;
    walk->lookahead.code_size = 0;
    for (uintptr_t place = 0, word, after; place < LARGEST_FRAME; place += sizeof word) {
        uint8_t call[WP_CALL_BYTES];
        if (!wp_memory_read(&walk->memory, sp + place, &word))
            return false;
        word = wp_code_address(word);
        if (word % sizeof(uint32_t) || !wp_module_find(word, &walk->module) ||
            !wp_memory_copy(call, word - WP_CALL_BYTES, sizeof call, true))
            continue;
        uintptr_t caller = target_of(call, word);
        size_t count = caller ? count_calls(walk, caller, leaf, place, &after) : 0;
        if (!count)
            continue;
        walk->regs.pc = after;
        walk->regs.value[WP_REG_SP] = sp;
        walk->regs.known = WP_REG_BIT(WP_REG_SP);
        walk->vague_caller = count > 1 ? caller : 0;
        return true;
    }
    return false;
}

#else

bool wp_find_caller_of_leaf(struct wp_walk *walk) {
    return (void)walk, false;
}

#endif
