#include "reader/symbol/plt.h"

#include <string.h>

#include "reader/symbol/symtab.h"

enum { X86_STUB = 16, X86_SHORT_STUB = 8, RISC_HEADER = 32 };

static bool read_relocation(struct wp_elf *elf, const Elf64_Shdr *table, uint64_t index,
                            Elf64_Rela *relocation) {
    return table && index < table->sh_size / sizeof *relocation &&
           wp_image_read(&elf->reader, table->sh_offset + index * sizeof *relocation, relocation,
                         sizeof *relocation);
}

/* From the end, because a file's many relative relocations come first. */
static bool find_relocation(struct wp_elf *elf, const char *section, uint64_t slot,
                            Elf64_Rela *relocation) {
    const Elf64_Shdr *table = wp_elf_section(elf, section);
    for (uint64_t i = table ? table->sh_size / sizeof *relocation : 0;
         i-- && read_relocation(elf, table, i, relocation);)
        if (relocation->r_offset == slot)
            return true;
    return false;
}

/* Linkers lay these stubs out in many ways, so we read the instructions. */
static bool decode_x86(struct wp_elf *elf, const Elf64_Shdr *stubs, uint64_t address,
                       Elf64_Rela *relocation) {
    size_t size = stubs->sh_entsize == X86_SHORT_STUB ? X86_SHORT_STUB : X86_STUB;
    uint64_t start = address - (address - stubs->sh_addr) % size;
    unsigned char code[X86_STUB] = {0};
    if (!wp_elf_read_at(elf, start, code, size))
        return false;
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4; /* endbr64 */
    at += code[at] == 0xf2;                                  /* bnd */
    int32_t operand;
    if (code[at] == 0x68) { /* push $index */
        memcpy(&operand, code + at + 1, sizeof operand);
        return read_relocation(elf, wp_elf_section(elf, ".rela.plt"), (uint32_t)operand,
                               relocation);
    }
    if (code[at] != 0xff || code[at + 1] != 0x25) /* jmp *slot(%rip) */
        return false;
    memcpy(&operand, code + at + 2, sizeof operand);
    uint64_t slot = start + at + 6 + (uint64_t)operand;
    return find_relocation(elf, ".rela.plt", slot, relocation) ||
           find_relocation(elf, ".rela.dyn", slot, relocation);
}

/* A header, then a stub of 16 or 24 bytes for each relocation, in order. */
static bool count_stubs(struct wp_elf *elf, const Elf64_Shdr *stubs, uint64_t address,
                        Elf64_Rela *relocation) {
    const Elf64_Shdr *table = wp_elf_section(elf, ".rela.plt");
    uint64_t count = table ? table->sh_size / sizeof *relocation : 0;
    uint64_t inside = address - stubs->sh_addr;
    for (uint64_t size = 16; size <= 24 && inside >= RISC_HEADER; size += 8)
        if (stubs->sh_size == RISC_HEADER + count * size)
            return read_relocation(elf, table, (inside - RISC_HEADER) / size, relocation);
    return false;
}

/* A file's call to an ifunc of its own names no symbol, only the resolver's address. */
static void append_resolver(struct wp_elf *elf, uint64_t address, struct wp_buffer *name) {
    struct wp_batch batch = {0};
    wp_batch_add(&batch, address, 0);
    wp_symtab_name(elf, WP_MATCH_ENTRY, &batch);
    if (batch.names.failed)
        name->failed = true;
    else if (batch.places.items->name)
        wp_buffer_puts(name, wp_batch_name(&batch, batch.places.items));
    wp_batch_free(&batch);
}

static void name_stub(struct wp_elf *elf, const Elf64_Shdr *stubs, struct wp_batch *batch,
                      struct wp_place *place) {
    Elf64_Rela relocation;
    if (!(elf->header.e_machine == EM_X86_64 ? decode_x86 : count_stubs)(elf, stubs, place->address,
                                                                         &relocation))
        return;
    const Elf64_Shdr *table = wp_elf_section_of_type(elf, SHT_DYNSYM);
    struct wp_buffer name = {0};
    Elf64_Sym symbol;
    if (!ELF64_R_SYM(relocation.r_info))
        append_resolver(elf, (uint64_t)relocation.r_addend, &name);
    else if (table && wp_elf_read_symbols(elf, table, ELF64_R_SYM(relocation.r_info), &symbol, 1))
        wp_elf_read_name(elf, table, symbol.st_name, &name);
    if (name.size) {
        wp_buffer_puts(&name, "@plt");
        wp_batch_set_name(batch, place, name.data);
    }
    batch->names.failed |= name.failed;
    wp_buffer_free(&name);
}

void wp_plt_name(struct wp_elf *elf, struct wp_batch *batch) {
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < WP_COUNT(sections) && wp_elf_is_wide(elf); i++) {
        const Elf64_Shdr *stubs = wp_elf_section(elf, sections[i]);
        if (!stubs)
            continue;
        for (size_t j = wp_batch_find(batch, stubs->sh_addr); j < batch->places.count; j++) {
            struct wp_place *place = &batch->places.items[j];
            if (place->address - stubs->sh_addr >= stubs->sh_size)
                break;
            if (!place->name)
                name_stub(elf, stubs, batch, place);
        }
    }
}
