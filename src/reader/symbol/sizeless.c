#include "reader/symbol/sizeless.h"

#include <stdlib.h>

enum { CHUNK_SYMBOLS = 512 };

/* The last symbol before a place. */
struct nearest {
    uint64_t start, section_end; /* the second is 0 if the symbol has a size */
};

static void offer(const struct wp_elf *elf, const Elf64_Sym *symbol, const struct wp_batch *batch,
                  struct nearest *nearest) {
    if (symbol->st_shndx >= elf->section_count ||
        !(elf->sections[symbol->st_shndx].sh_flags & SHF_EXECINSTR))
        return;
    const Elf64_Shdr *section = &elf->sections[symbol->st_shndx];
    uint64_t start =
        symbol->st_value - (elf->header.e_machine == EM_ARM ? symbol->st_value % 2 : 0); /* Thumb */
    size_t i = wp_batch_find(batch, start);
    if (i < batch->places.count &&
        (start > nearest[i].start || (start == nearest[i].start && symbol->st_size)))
        nearest[i] =
            (struct nearest){start, symbol->st_size ? 0 : section->sh_addr + section->sh_size};
}

/* Says whether there are local functions. */
static bool scan(struct wp_elf *elf, const Elf64_Shdr *table, const struct wp_batch *batch,
                 struct nearest *nearest) {
    Elf64_Sym chunk[CHUNK_SYMBOLS];
    bool has_locals = false;
    for (size_t first = 0, count;
         (count = wp_elf_read_symbols(elf, table, first, chunk, CHUNK_SYMBOLS)); first += count)
        for (const Elf64_Sym *symbol = chunk; symbol < chunk + count; symbol++) {
            unsigned type = ELF64_ST_TYPE(symbol->st_info);
            bool is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
            has_locals |= is_local && type == STT_FUNC;
            if (type != STT_SECTION && (type != STT_NOTYPE || !is_local || symbol->st_size))
                offer(elf, symbol, batch, nearest);
        }
    return has_locals;
}

void wp_sizeless_find_starts(struct wp_elf *elf, struct wp_batch *batch) {
    const Elf64_Shdr *table = wp_elf_section_of_type(elf, SHT_SYMTAB);
    if (!table || wp_batch_all_named(batch))
        return;
    struct nearest *nearest = calloc(batch->places.count, sizeof *nearest), last = {0};
    batch->names.failed |= !nearest;
    bool usable = nearest && scan(elf, table, batch, nearest);
    for (size_t i = 0; usable && i < batch->places.count; i++) {
        struct wp_place *place = &batch->places.items[i];
        last = nearest[i].start ? nearest[i] : last;
        if (!place->name && place->start == place->address && place->address < last.section_end)
            place->start = last.start;
    }
    free(nearest);
}
