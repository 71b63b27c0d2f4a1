#include "cli/doctor/unwind_coverage.h"

#include <stdlib.h>

#include "base/vec.h"

enum {
    LARGEST_PADDING = 63,
    START_UP_CODE = 256, /* what crtbegin.o has, with no tables */
    TRACE = 200,         /* one part in this many */
};

struct function {
    uint64_t start, end;
};

struct coverage {
    struct wp_elf *elf;
    const Elf64_Shdr *text;
    WP_VEC(struct function) functions;
};

static void add(struct coverage *coverage, uint64_t start, uint64_t size) {
    uint64_t offset = start - coverage->text->sh_addr, all = coverage->text->sh_size;
    if (offset < all && size <= all - offset)
        (void)wp_vec_push(&coverage->functions, ((struct function){offset, offset + size}));
}

static bool read_in(struct wp_elf *elf, const Elf64_Shdr *section, uint64_t at, void *to,
                    size_t size) {
    return at + size <= section->sh_size &&
           wp_image_read(&elf->reader, section->sh_offset + at, to, size);
}

/* Compilers write a function's start and size in .eh_frame as two 32-bit words, the first relative
 * to itself, or for the large code model as two of 64. In .debug_frame they are plain addresses. */
static void add_entry(struct coverage *coverage, const Elf64_Shdr *section, uint64_t at,
                      bool is_debug_frame) {
    struct wp_elf *elf = coverage->elf;
    uint64_t base = is_debug_frame ? 0 : section->sh_addr + at, wide[2];
    int32_t narrow[2];
    if (!read_in(elf, section, at, narrow, sizeof narrow))
        return;
    if (!wp_elf_is_wide(elf) || (!is_debug_frame && narrow[1] > 0))
        add(coverage, base + (uint64_t)narrow[0], (uint32_t)narrow[1]);
    else if (read_in(elf, section, at, wide, sizeof wide))
        add(coverage, base + wide[0], wide[1]);
}

static void add_dwarf(struct coverage *coverage, const char *name, bool is_debug_frame) {
    const Elf64_Shdr *section = wp_elf_section(coverage->elf, name);
    if (!section || section->sh_flags & SHF_COMPRESSED) /* the recorder has no zlib */
        return;
    struct {
        uint32_t length, id;
    } head;
    for (uint64_t at = 0; read_in(coverage->elf, section, at, &head, sizeof head) && head.length;
         at += sizeof head.length + (uint64_t)head.length)
        if (head.id != (is_debug_frame ? UINT32_MAX : 0))
            add_entry(coverage, section, at + sizeof head, is_debug_frame);
}

/* Each entry of .ARM.exidx holds until the next. */
static void add_arm(struct coverage *coverage) {
    enum { CANNOT_UNWIND = 1 };
    const Elf64_Shdr *section = wp_elf_section_of_type(coverage->elf, SHT_ARM_EXIDX);
    uint64_t described_from = 0;
    uint32_t entry[2];
    for (uint64_t at = 0; section && read_in(coverage->elf, section, at, entry, sizeof entry);
         at += sizeof entry) {
        uint64_t start = section->sh_addr + at + (uint64_t)((int32_t)(entry[0] << 1) >> 1);
        if (described_from)
            add(coverage, described_from, start - described_from);
        described_from = entry[1] == CANNOT_UNWIND ? 0 : start;
    }
}

static int compare_functions(const void *a, const void *b) {
    const struct function *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

static uint64_t gaps_in(struct coverage *coverage) {
    struct function *functions = coverage->functions.items;
    size_t count = coverage->functions.count;
    qsort(functions, count, sizeof *functions, compare_functions);
    uint64_t gaps = 0, reached = 0;
    for (size_t i = 0; i <= count; i++) {
        uint64_t next = i < count ? functions[i].start : coverage->text->sh_size;
        if (next > reached + LARGEST_PADDING)
            gaps += next - reached;
        reached = i < count ? WP_MAX(reached, functions[i].end) : reached;
    }
    return gaps;
}

unsigned wp_undescribed_percent(struct wp_elf *elf) {
    struct coverage coverage = {.elf = elf, .text = wp_elf_section(elf, ".text")};
    uint64_t all = coverage.text ? coverage.text->sh_size : 0;
    if (!all) /* the section headers may have been removed */
        return wp_elf_segment(elf, PT_GNU_EH_FRAME) ? 0 : 100;
    if (elf->header.e_machine == EM_ARM) {
        add_arm(&coverage);
    } else {
        add_dwarf(&coverage, ".eh_frame", false);
        add_dwarf(&coverage, ".debug_frame", true);
    }
    /* _start has an entry however the program was built. */
    uint64_t gaps = coverage.functions.count > 1 ? gaps_in(&coverage) : all;
    free(coverage.functions.items);
    if (gaps < all && gaps <= START_UP_CODE + all / TRACE)
        return 0;
    return (unsigned)((100 * gaps + all - 1) / all);
}
