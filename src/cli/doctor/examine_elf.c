#include "cli/doctor/examine_elf.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/programs.h"
#include "cli/doctor/unwind_coverage.h"
#include "reader/symbol/debug_file.h"

extern const ElfW(Ehdr) __ehdr_start; /* our own, from the linker */

enum { CHUNK_SYMBOLS = 512 };

struct clue {
    const char *text;
    enum wp_allocator allocator;
};

static const struct clue library_clues[] = {
    {"libjemalloc", WP_ALLOCATOR_JEMALLOC}, {"libtcmalloc", WP_ALLOCATOR_TCMALLOC},
    {"libmimalloc", WP_ALLOCATOR_MIMALLOC}, {"libasan", WP_ALLOCATOR_SANITIZER},
    {"libtsan", WP_ALLOCATOR_SANITIZER},    {"liblsan", WP_ALLOCATOR_SANITIZER},
};

/* Functions that allocate and that no hook stands in for. An executable that
 * defines one holds the allocator, and one that imports one goes past us. */
static const struct clue function_clues[] = {
    {"je_malloc", WP_ALLOCATOR_JEMALLOC},
    {"je_mallocx", WP_ALLOCATOR_JEMALLOC},
    {"_rjem_malloc", WP_ALLOCATOR_JEMALLOC},
    {"_rjem_mallocx", WP_ALLOCATOR_JEMALLOC},
    {"tc_malloc", WP_ALLOCATOR_TCMALLOC},
    {"tc_calloc", WP_ALLOCATOR_TCMALLOC},
    {"tc_memalign", WP_ALLOCATOR_TCMALLOC},
    {"tc_new", WP_ALLOCATOR_TCMALLOC},
    {"TCMallocInternalMalloc", WP_ALLOCATOR_TCMALLOC},
    {"mi_malloc", WP_ALLOCATOR_MIMALLOC},
    {"mi_malloc_aligned", WP_ALLOCATOR_MIMALLOC},
    {"mi_malloc_small", WP_ALLOCATOR_MIMALLOC},
    {"mi_calloc", WP_ALLOCATOR_MIMALLOC},
    {"mi_zalloc", WP_ALLOCATOR_MIMALLOC},
    {"mi_zalloc_aligned", WP_ALLOCATOR_MIMALLOC},
    {"mi_heap_malloc", WP_ALLOCATOR_MIMALLOC},
    {"mi_new", WP_ALLOCATOR_MIMALLOC},
    {"mi_new_n", WP_ALLOCATOR_MIMALLOC},
    {"sn_malloc", WP_ALLOCATOR_SNMALLOC},
    {"sn_rust_alloc", WP_ALLOCATOR_SNMALLOC},
    {"rpmalloc", WP_ALLOCATOR_RPMALLOC},
    {"rpaligned_alloc", WP_ALLOCATOR_RPMALLOC},
    {"scalable_malloc", WP_ALLOCATOR_TBB},
    {"scalable_aligned_malloc", WP_ALLOCATOR_TBB},
    {"GC_malloc", WP_ALLOCATOR_BOEHM},
};

/* The same, for those that we do see when they are imported. */
static const struct clue definition_clues[] = {
    {"malloc", WP_ALLOCATOR_OTHER},
    {"mallocx", WP_ALLOCATOR_JEMALLOC},
    {"__interceptor_malloc", WP_ALLOCATOR_SANITIZER},
};

static const char *other_architecture(const Elf64_Ehdr *header) {
    bool wide = header->e_ident[EI_CLASS] == ELFCLASS64;
    if (header->e_machine == __ehdr_start.e_machine &&
        header->e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS])
        return NULL;
    switch (header->e_machine) {
    case EM_386:
        return "32-bit x86";
    case EM_X86_64:
        return wide ? "x86-64" : "x32";
    case EM_ARM:
        return "32-bit ARM";
    case EM_AARCH64:
        return "AArch64";
    case EM_RISCV:
        return wide ? "64-bit RISC-V" : "32-bit RISC-V";
    default:
        return wide ? "64-bit" : "32-bit";
    }
}

static const char *other_libc(struct wp_elf *elf, const Elf64_Phdr *interpreter) {
    struct wp_buffer loader = {0};
    bool known = wp_image_read_text(&elf->reader, interpreter->p_offset, PATH_MAX, &loader);
#ifdef __GLIBC__
    const char *other = known && strstr(loader.data, "ld-musl") ? "musl" : NULL;
#else
    const char *other = known && !strstr(loader.data, "ld-musl") ? "glibc" : NULL;
#endif
    wp_buffer_free(&loader);
    char library[PATH_MAX];
    struct wp_error error;
    return other && !wp_find_our_library(library, &error) && wp_find_either_library(library)
               ? NULL
               : other;
}

static bool read_dynamic(struct wp_elf *elf, const Elf64_Shdr *table, size_t index,
                         ElfW(Dyn) * entry) {
    return table && index < table->sh_size / sizeof *entry &&
           wp_image_read(&elf->reader, table->sh_offset + index * sizeof *entry, entry,
                         sizeof *entry) &&
           entry->d_tag != DT_NULL;
}

static void examine_libraries(struct wp_elf *elf, struct wp_program_facts *facts) {
    const Elf64_Shdr *table = wp_elf_section_of_type(elf, SHT_DYNAMIC);
    struct wp_buffer name = {0};
    ElfW(Dyn) entry;
    for (size_t i = 0; read_dynamic(elf, table, i, &entry); i++) {
        wp_buffer_clear(&name);
        if ((entry.d_tag != DT_NEEDED && entry.d_tag != DT_SONAME) ||
            !wp_elf_read_name(elf, table, entry.d_un.d_val, &name))
            continue;
        /* The loader can be run as a program. It names no loader either, but it preloads. */
        if (entry.d_tag == DT_SONAME && !strncmp(name.data, "ld", 2))
            facts->is_static = false;
        facts->is_jvm |= !strcmp(name.data, "libjli.so") || !strcmp(name.data, "libjvm.so");
        for (size_t j = 0; j < WP_COUNT(library_clues) && !facts->allocator; j++)
            if (!strncmp(name.data, library_clues[j].text, strlen(library_clues[j].text)))
                facts->allocator = library_clues[j].allocator;
    }
    wp_buffer_free(&name);
}

static const struct clue *clue_named(const struct clue *clues, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (*name == *clues[i].text && !strcmp(name, clues[i].text))
            return &clues[i];
    return NULL;
}

static void examine_import(const char *name, struct wp_program_facts *facts) {
    const struct clue *clue = clue_named(function_clues, WP_COUNT(function_clues), name);
    facts->notes_blocks |=
        !strcmp(name, "wick_note_alloc") || !strcmp(name, "wick_private_allocated");
    if (clue && !facts->allocator_is_inside) {
        facts->allocator = clue->allocator;
        facts->unhooked_call = clue->text;
    }
}

static void examine_function(const char *name, bool exported, struct wp_program_facts *facts) {
    size_t length = strlen(name);
    if (exported && length >= strlen("mallctl") &&
        !strcmp(name + length - strlen("mallctl"), "mallctl"))
        facts->exports_mallctl = true;
    facts->defines_malloc |= !strcmp(name, "malloc");
    if (facts->allocator_is_inside && facts->allocator != WP_ALLOCATOR_OTHER)
        return;
    const struct clue *clue = clue_named(function_clues, WP_COUNT(function_clues), name)
                                  ?: clue_named(definition_clues, WP_COUNT(definition_clues), name);
    if (clue) {
        facts->allocator = clue->allocator;
        facts->allocator_is_inside = true;
    }
}

static void examine_symbol(const Elf64_Sym *symbol, const char *name, bool is_dynamic,
                           struct wp_program_facts *facts) {
    /* A weak import only asks whether the allocator is there. */
    if (symbol->st_shndx == SHN_UNDEF && is_dynamic && ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
        examine_import(name, facts);
    else if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        examine_function(name, is_dynamic, facts);
}

static void examine_functions(struct wp_elf *elf, uint32_t type, struct wp_program_facts *facts) {
    const Elf64_Shdr *table = wp_elf_section_of_type(elf, type);
    if (!table || table->sh_link >= elf->section_count ||
        !wp_elf_section_has_bytes(elf, &elf->sections[table->sh_link]))
        return;
    const Elf64_Shdr *strings = &elf->sections[table->sh_link];
    char *names = calloc(strings->sh_size + 1, 1);
    Elf64_Sym chunk[CHUNK_SYMBOLS];
    if (names && wp_image_read(&elf->reader, strings->sh_offset, names, strings->sh_size))
        for (size_t first = 0, count;
             (count = wp_elf_read_symbols(elf, table, first, chunk, CHUNK_SYMBOLS)); first += count)
            for (const Elf64_Sym *symbol = chunk; symbol < chunk + count; symbol++)
                if (symbol->st_name < strings->sh_size)
                    examine_symbol(symbol, names + symbol->st_name, type == SHT_DYNSYM, facts);
    free(names);
}

static bool has_debug_file(struct wp_elf *elf, const char *path) {
    static const struct wp_list no_folders;
    struct wp_binary module = {.path = path, .build_id = ""};
    wp_debug_file_find((struct wp_debug_search){.folders = &no_folders}, &module, elf);
    bool found = module.debug.bytes;
    wp_image_free(&module.debug);
    return found;
}

void wp_examine_elf(int fd, uint64_t size, struct wp_program_facts *facts) {
    struct wp_elf elf;
    if (wp_elf_open_fd(&elf, fd, size))
        return;
    wp_elf_read_sections(&elf);
    const Elf64_Phdr *interpreter = wp_elf_segment(&elf, PT_INTERP);
    facts->is_elf = true;
    facts->is_static = !interpreter;
    facts->is_go = wp_elf_section(&elf, ".go.buildinfo") || wp_elf_section(&elf, ".gopclntab");
    facts->other_architecture = other_architecture(&elf.header);
    facts->other_libc = interpreter ? other_libc(&elf, interpreter) : NULL;
    facts->is_stripped = !wp_elf_section_of_type(&elf, SHT_SYMTAB);
    facts->has_dwarf = wp_has_dwarf(&elf);
    facts->undescribed_percent = wp_undescribed_percent(&elf);
    facts->has_debug_file = !facts->has_dwarf && has_debug_file(&elf, facts->path);
    if (!facts->other_architecture)
        examine_libraries(&elf, facts);
    examine_functions(&elf, SHT_DYNSYM, facts);
    examine_functions(&elf, SHT_SYMTAB, facts);
    wp_elf_close(&elf);
}
