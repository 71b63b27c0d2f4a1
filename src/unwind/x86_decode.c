#include "unwind/x86_decode.h"

#ifdef __x86_64__

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/* What follows each opcode of the first two maps:
 *   .  nothing        b  a byte                 z  four bytes, or two     w  two bytes
 *   m  ModRM          B  ModRM and a byte       Z  ModRM and a z          x  refused
 *   a  an address     v  an operand's width     t  ModRM, and an immediate for `test` */
// clang-format off
static const char operands[] =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
    "xxxxxxxxxxxxxxxx" "................" "xxxmxxxxzZbBxxxx" "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmxm" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZx.xxxxxx" "mmmmxxx.mmmmmmmm" "bbbbxxxxzzxbxxxx" "xxxxx.tt..xx..mm"

    "xmxxx.xxxxxxxmxx" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "x.x.xxxxxxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "xx.mBmxxxxxmBmmm" "mmxmxxmmmxBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx";

/* The general registers that each may write: r for reg, m for rm, b for both, and o for the one in
 * the opcode. */
static const char results[] =
    "mmrr....mmrr...." "mmrr....mmrr...." "mmrr....mmrr...." "mmrr............"
    "................" "........oooooooo" "...r.....r.r...." "................"
    "mm.m..bbmmrrmr.m" "oooooooo........" "................" "oooooooooooooooo"
    "mm....mm........" "mmmm............" "................" "......mm......mm"

    "................" "................" "............rr.." "................"
    "rrrrrrrrrrrrrrrr" "r..............." "................" "........rr....m."
    "................" "mmmmmmmmmmmmmmmm" "....mm.....mmmmr" "mm.m..rrr.mmrrrr"
    "bb...r.moooooooo" ".......r........" "................" "................";
// clang-format on

_Static_assert(sizeof operands == 513 && sizeof results == 513, "two maps");

struct prefixes {
    unsigned rex;
    bool repeats, short_address, is_vector;
    uint8_t third; /* the further register that a vector prefix names */
};

static bool read_legacy_prefix(uint8_t byte, struct prefixes *prefixes,
                               struct wp_x86_instruction *instruction) {
    instruction->is_narrow |= byte == 0x66;
    prefixes->short_address |= byte == 0x67;
    prefixes->repeats |= byte == 0xf3;
    return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || byte == 0xf0 || (byte & 0xfe) == 0xf2;
}

/* VEX in two or three bytes, or EVEX. Returns the map. */
static unsigned read_vector_prefix(uint8_t kind, struct wp_bytes *bytes,
                                   struct prefixes *prefixes) {
    unsigned first = wp_bytes_byte(bytes), last = kind == 0xc5 ? first : wp_bytes_byte(bytes);
    if (kind == 0x62)
        wp_bytes_byte(bytes);
    prefixes->is_vector = true;
    prefixes->rex = kind == 0xc5 ? ~first >> 5 & REX_R : (~first >> 5 & 7) | (last >> 4 & REX_W);
    prefixes->third = ~last >> 3 & 15;
    prefixes->repeats = (last & 3) == 2;
    unsigned map = kind == 0xc5 ? 1 : first & (kind == 0x62 ? 15 : 31);
    bytes->failed |= !map || map == 4 || map > 6;
    return map;
}

static void read_opcode(struct wp_bytes *bytes, struct prefixes *prefixes,
                        struct wp_x86_instruction *instruction) {
    uint8_t byte;
    while (read_legacy_prefix(byte = wp_bytes_byte(bytes), prefixes, instruction)) {
    }
    if ((byte & 0xf0) == 0x40) {
        prefixes->rex = byte;
        byte = wp_bytes_byte(bytes);
    }
    unsigned map = 0;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
        map = read_vector_prefix(byte, bytes, prefixes);
        byte = wp_bytes_byte(bytes);
    } else if (byte == 0x0f) {
        byte = wp_bytes_byte(bytes);
        map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
        if (map > 1)
            byte = wp_bytes_byte(bytes);
    }
    instruction->opcode = (uint16_t)(map << 8 | byte);
    instruction->is_wide = prefixes->rex & REX_W;
    instruction->is_narrow &= !instruction->is_wide;
    instruction->reg = (uint8_t)((byte & 7) | (prefixes->rex & REX_B) << 3);
}

static void read_modrm(struct wp_bytes *bytes, const struct prefixes *prefixes,
                       struct wp_x86_instruction *instruction) {
    unsigned byte = wp_bytes_byte(bytes), mode = byte >> 6, low = byte & 7;
    unsigned rex = prefixes->rex, high = (rex & REX_B) << 3;
    instruction->reg = (uint8_t)((byte >> 3 & 7) | (rex & REX_R) << 1);
    if (mode == 3) {
        instruction->rm = (uint8_t)(high | low);
        return;
    }
    bool is_plain = !prefixes->short_address, has_sib = low == WP_X86_SP;
    if (has_sib) {
        unsigned sib = wp_bytes_byte(bytes);
        is_plain &= (sib >> 3 & 7) == WP_X86_SP && !(rex & REX_X); /* no index */
        low = sib & 7;
    }
    bool has_base = mode || low != WP_X86_FP;
    if (mode || !has_base)
        instruction->displacement = (int32_t)wp_bytes_signed(bytes, mode == 1 ? 1 : 4);
    if (is_plain && (has_base || !has_sib))
        instruction->base = (uint8_t)(has_base ? high | low : WP_X86_PC);
}

static size_t immediate_size(char form, const struct wp_x86_instruction *instruction) {
    size_t usual = instruction->is_narrow ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return instruction->is_wide ? 8 : usual;
    case 'a':
        return 8;
    case 't':
        return (instruction->reg & 7) > 1 ? 0 : instruction->opcode & 1 ? usual : 1;
    default:
        return 0;
    }
}

static char result_of(const struct wp_x86_instruction *instruction,
                      const struct prefixes *prefixes) {
    unsigned opcode = instruction->opcode, operation = instruction->reg & 7;
    if ((opcode >= 0x80 && opcode <= 0x83 && operation == 7) ||       /* cmp */
        ((opcode | 1) == 0xf7 && operation != 2 && operation != 3) || /* all but not and neg */
        (opcode == 0xff && operation > 1) ||                          /* call, jmp and push */
        (opcode == 0x17e && prefixes->repeats))                       /* movq between vectors */
        return '.';
    if (opcode == 0x193 && prefixes->is_vector) /* kmov */
        return 'r';
    if (opcode < 0x200)
        return results[opcode];
    if (opcode >= 0x314 && opcode <= 0x317) /* extractions */
        return 'm';
    return opcode < 0x400 && (opcode & 0xf0) == 0xf0 ? 'r' : '.'; /* BMI, crc32 and the like */
}

static uint16_t written_by(const struct wp_x86_instruction *instruction,
                           const struct prefixes *prefixes) {
    char result = result_of(instruction, prefixes);
    unsigned opcode = instruction->opcode, written = 0;
    if (result == 'r' || result == 'b' || result == 'o')
        written |= 1U << instruction->reg;
    if (result == 'm' || result == 'b')
        written |= 1U << instruction->rm;
    if (prefixes->is_vector && opcode == 0x2f3) /* blsr and its like */
        written = 1U << prefixes->third;
    if (prefixes->is_vector && opcode == 0x2f6) /* mulx */
        written |= 1U << prefixes->third;
    return (uint16_t)written;
}

bool wp_x86_decode(struct wp_bytes bytes, struct wp_x86_instruction *instruction) {
    const uint8_t *start = bytes.at;
    bytes.end = WP_MIN(bytes.end, start + WP_X86_LONGEST);
    struct prefixes prefixes = {0};
    *instruction = (struct wp_x86_instruction){.rm = WP_X86_NONE, .base = WP_X86_NONE};
    read_opcode(&bytes, &prefixes, instruction);
    unsigned opcode = instruction->opcode;
    const char form = *(opcode < 0x200 ? &operands[opcode] : opcode >> 8 == 3 ? "B" : "m");
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        read_modrm(&bytes, &prefixes, instruction);
    size_t size = form == 'a' && prefixes.short_address ? 4 : immediate_size(form, instruction);
    if (size)
        instruction->immediate = wp_bytes_signed(&bytes, size);
    instruction->length = (uint8_t)(bytes.at - start);
    instruction->written = written_by(instruction, &prefixes);
    bool is_xop = opcode == 0x8f && instruction->reg & 7;
    return form != 'x' && !is_xop && !bytes.failed;
}

#endif
