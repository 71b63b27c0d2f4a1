/* Finds and runs unwind rules for 32-bit ARM, whose .ARM.exidx takes the place of every other
 * table.
 *
 * An entry is a list of steps that undo its function's whole prologue, as Arm's exception handling
 * ABI defines them. It is exact at every call, but not inside a prologue or an epilogue. */
#include "unwind/cfi.h"
#include "unwind/tables.h"

#ifdef __arm__

#define INLINE_STEPS UINT32_C(0x80000000)

enum { CANNOT_UNWIND = 1, FINISH = 0xb0, WORD = 4, DOUBLE = 8 };

struct index_entry {
    uint32_t function, steps;
};

/* The target of a signed 31-bit offset from the word itself. */
static uintptr_t follow(const uint32_t *word) {
    return (uintptr_t)word + (uintptr_t)((int32_t)(*word << 1) >> 1);
}

/* Steps are packed into words, from the high byte down. */
static uint8_t next_step(struct wp_bytes *steps) {
    return steps->at < steps->end ? *(const uint8_t *)((uintptr_t)steps->at++ ^ 3) : FINISH;
}

/* Until the last step, cfa_offset is how far sp has moved, and places are from where it began. */
static void pop(struct wp_cfi_row *row, uint32_t registers) {
    for (unsigned reg = 0; reg < WP_REG_COUNT; reg++) {
        if (registers >> reg & 1) {
            row->how[reg] = WP_CFI_AT_OFFSET;
            row->value[reg] = row->cfa_offset;
            row->cfa_offset += WORD;
        }
    }
}

static bool restore_sp_from(struct wp_cfi_row *row, unsigned reg) {
    for (unsigned popped = 0; popped < WP_REG_COUNT; popped++)
        if (row->how[popped] != WP_CFI_SAME)
            return false; /* its place is from the old sp, which a row cannot say */
    row->cfa_register = reg;
    row->cfa_offset = 0;
    return reg != WP_REG_SP && reg != WP_REG_PC;
}

static bool skip_large_frame(struct wp_cfi_row *row, struct wp_bytes *steps) {
    row->cfa_offset += 0x204;
    for (unsigned shift = 2; shift < 24; shift += 7) {
        uint8_t byte = next_step(steps);
        row->cfa_offset += (byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool run_step(uint8_t op, struct wp_bytes *steps, struct wp_cfi_row *row) {
    if (op < 0x80) {
        row->cfa_offset += ((op & 0x3f) + 1) * (op < 0x40 ? WORD : -WORD);
    } else if (op < 0x90) {
        uint32_t from_r4 = (op & 0xfu) << 8 | next_step(steps);
        pop(row, from_r4 << 4);
        return from_r4; /* none means "refuse to unwind" */
    } else if (op < 0xa0) {
        return restore_sp_from(row, op & 0xf);
    } else if (op < 0xb0) {
        pop(row, ((2u << (op & 7)) - 1) << 4 | (op & 8 ? 1u << WP_REG_LINK : 0));
    } else if (op == 0xb1) {
        pop(row, next_step(steps) & 0xf);
    } else if (op == 0xb2) {
        return skip_large_frame(row, steps);
    } else if (op == 0xb3 || op == 0xc8 || op == 0xc9) { /* floating-point registers */
        row->cfa_offset += ((next_step(steps) & 0xf) + 1) * DOUBLE + (op == 0xb3 ? WORD : 0);
    } else if ((op & 0xf8) == 0xb8 || (op & 0xf8) == 0xd0) {
        row->cfa_offset += ((op & 7) + 1) * DOUBLE + (op < 0xd0 ? WORD : 0);
    } else {
        return false;
    }
    return true;
}

static bool run(struct wp_bytes steps, struct wp_cfi_row *row) {
    *row = (struct wp_cfi_row){.cfa_register = WP_REG_SP};
    for (uint8_t op; (op = next_step(&steps)) != FINISH;)
        if (!run_step(op, &steps, row))
            return false;
    for (unsigned reg = 0; reg < WP_REG_COUNT; reg++)
        row->value[reg] -= row->cfa_offset;
    return true;
}

static bool is_mapped(const struct wp_module *module, const uint32_t *words, size_t count) {
    const ElfW(Phdr) *segment = wp_module_segment(module, (uintptr_t)words);
    return segment && (segment->p_flags & PF_R) && (uintptr_t)words % WORD == 0 &&
           segment == wp_module_segment(module, (uintptr_t)(words + count) - 1);
}

static bool find_steps(const struct wp_module *module, const uint32_t *word,
                       struct wp_bytes *steps) {
    if (*word == CANNOT_UNWIND)
        return false;
    if (!(*word & INLINE_STEPS) && !is_mapped(module, word = (const uint32_t *)follow(word), 1))
        return false;
    size_t header = 1, more_words = 0;
    if (!(*word & INLINE_STEPS)) { /* a language's personality routine comes first */
        if (!is_mapped(module, ++word, 1))
            return false;
        more_words = *word >> 24;
    } else if (*word >> 24 != 0x80) {
        header = 2;
        more_words = *word >> 16 & 0xff;
    }
    *steps = (struct wp_bytes){.at = (const uint8_t *)word + header,
                               .end = (const uint8_t *)(word + 1 + more_words)};
    return is_mapped(module, word, 1 + more_words);
}

bool wp_eh_find(const struct wp_module *module, uintptr_t pc, struct wp_fde *fde) {
    const ElfW(Phdr) *header = wp_module_header(module, PT_ARM_EXIDX);
    size_t count = header ? header->p_memsz / sizeof(struct index_entry) : 0;
    if (!count)
        return false;
    const struct index_entry *entry = (const struct index_entry *)(module->bias + header->p_vaddr);
    if (!is_mapped(module, &entry->function, 2 * count))
        return false;
    for (size_t span = count; span > 1; span -= span / 2)
        if (follow(&entry[span / 2].function) <= pc)
            entry += span / 2;

    *fde = (struct wp_fde){.start = follow(&entry->function)};
    struct wp_cfi_row row;
    if (pc < fde->start || !find_steps(module, &entry->steps, &fde->instructions) ||
        !run(fde->instructions, &row))
        return false;
    /* Only a signal's trampoline restores pc as well as lr. */
    fde->signal_frame = row.how[WP_REG_PC] != WP_CFI_SAME && row.how[WP_REG_LINK] != WP_CFI_SAME;
    fde->return_column = row.how[WP_REG_PC] != WP_CFI_SAME ? WP_REG_PC : WP_REG_LINK;
    return true;
}

bool wp_module_entry(const struct wp_module *module, uintptr_t pc, struct wp_fde *fde) {
    return wp_eh_find(module, pc, fde);
}

bool wp_registered_entry(uintptr_t pc, struct wp_fde *fde) {
    return (void)pc, (void)fde, false;
}

bool wp_cfi_run(const struct wp_fde *fde, uintptr_t pc, struct wp_cfi_machine *machine) {
    (void)pc;
    return run(fde->instructions, &machine->row);
}

#endif
