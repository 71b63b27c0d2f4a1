#include "reader/symbol/vdso.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "reader/symbol/symtab.h"

enum { JUMP = 0xe9, JUMP_SIZE = 5, ENDBR_SIZE = 4 };

int wp_vdso_open(struct wp_elf *elf) {
    ElfW(Ehdr) *header = (ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -ENOENT;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return wp_elf_open(elf, &(struct wp_image){(char *)header, size, WP_IMAGE_BORROWED});
}

/* 0 unless a jump is all that the function does. */
static uint64_t jump_target(struct wp_elf *elf, const Elf64_Sym *function) {
    unsigned char code[JUMP_SIZE];
    uint64_t end = function->st_value + function->st_size;
    if ((function->st_size != JUMP_SIZE && function->st_size != ENDBR_SIZE + JUMP_SIZE) ||
        !wp_elf_read_at(elf, end - JUMP_SIZE, code, JUMP_SIZE) || code[0] != JUMP)
        return 0;
    int32_t distance;
    memcpy(&distance, code + 1, sizeof distance);
    return end + (uint64_t)distance;
}

void wp_vdso_name_bodies(struct wp_elf *elf, struct wp_batch *batch) {
    const Elf64_Shdr *table = wp_elf_section_of_type(elf, SHT_DYNSYM);
    if (!table || elf->header.e_machine != EM_X86_64)
        return;
    struct wp_batch entries = {0};
    Elf64_Sym function;
    for (uint64_t i = 0; wp_elf_read_symbols(elf, table, i, &function, 1); i++) {
        uint64_t target = jump_target(elf, &function);
        for (size_t j = 0; target && j < batch->places.count; j++)
            if (!batch->places.items[j].name && batch->places.items[j].start == target)
                wp_batch_add(&entries, function.st_value, (uint32_t)j);
    }
    wp_batch_sort(&entries);
    wp_symtab_name(elf, WP_MATCH_ENTRY, &entries);
    wp_batch_take_names(batch, &entries);
}
