#include "hook/got.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/syscall.h"
#include "unwind/memory.h"

#if __SIZEOF_POINTER__ == 8
#define SYMBOL_OF(info) ELF64_R_SYM(info)
#else
#define SYMBOL_OF(info) ELF32_R_SYM(info)
#endif

static int protection_of(const struct wp_module *module, uintptr_t page, uintptr_t address) {
    const ElfW(Phdr) *segment = wp_module_segment(module, address);
    const ElfW(Phdr) *relro = wp_module_header(module, PT_GNU_RELRO);
    uintptr_t page_mask = -(uintptr_t)getauxval(AT_PAGESZ);
    if (!segment)
        return PROT_NONE;
    if (relro && page >= ((module->bias + relro->p_vaddr) & page_mask) &&
        page < ((module->bias + relro->p_vaddr + relro->p_memsz) & page_mask))
        return PROT_READ;
    return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

void wp_got_overwrite(const struct link_map *link, uintptr_t *word, uintptr_t value) {
    struct wp_module module;
    uintptr_t page = (uintptr_t)word & -(uintptr_t)getauxval(AT_PAGESZ);
    int protection = wp_module_of_link(link, &module)
                         ? protection_of(&module, page, (uintptr_t)word)
                         : PROT_NONE;
    if (protection & PROT_WRITE) {
        __atomic_store_n(word, value, __ATOMIC_RELAXED);
    } else if (protection && !wp_syscall(SYS_mprotect, page, 1, protection | PROT_WRITE)) {
        __atomic_store_n(word, value, __ATOMIC_RELAXED);
        wp_syscall(SYS_mprotect, page, 1, protection);
    }
}

void wp_got_redefine(const struct link_map *link, const char *name, uintptr_t from, uintptr_t to) {
    enum { MOST_VERSIONS = 4 };
    const ElfW(Sym) * symbol;
    for (int i = 0; i < MOST_VERSIONS && (symbol = wp_dynamic_symbol_at(link, name, from)); i++)
        wp_got_overwrite(link, (uintptr_t *)&symbol->st_value, to ? to - link->l_addr : 0);
}

void wp_got_each(const struct link_map *link,
                 void (*visit)(const struct wp_got_slot *slot, void *context), void *context) {
    bool with_addends = wp_dynamic_value(link, DT_PLTREL) == DT_RELA;
    const struct {
        intptr_t table, size;
        size_t stride;
    } tables[] = {{DT_JMPREL, DT_PLTRELSZ, with_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel))},
                  {DT_RELA, DT_RELASZ, sizeof(ElfW(Rela))},
                  {DT_REL, DT_RELSZ, sizeof(ElfW(Rel))}};
    const char *names = wp_dynamic_address(link, DT_STRTAB);
    const ElfW(Sym) *symbols = wp_dynamic_address(link, DT_SYMTAB);
    for (size_t i = 0; i < WP_COUNT(tables); i++) {
        const char *table = wp_dynamic_address(link, tables[i].table);
        size_t size = table ? wp_dynamic_value(link, tables[i].size) : 0;
        /* Most are relative, with no symbol. Those come first, and are counted. */
        size_t skipped = tables[i].table == DT_RELA ? wp_dynamic_value(link, DT_RELACOUNT) : 0;
        for (size_t at = skipped * tables[i].stride; table && at + tables[i].stride <= size;
             at += tables[i].stride) {
            const ElfW(Rel) *relocation = (const ElfW(Rel) *)(table + at);
            const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(relocation->r_info)];
            uintptr_t address = link->l_addr + relocation->r_offset;
            if (symbol != symbols && !(address % sizeof address))
                visit(&(struct wp_got_slot){link, names + symbol->st_name, (uintptr_t *)address,
                                            tables[i].table == DT_JMPREL,
                                            symbol->st_shndx != SHN_UNDEF},
                      context);
        }
    }
}

/* The host may have protected the page. Adding 0 to a futex is a write that fails softly. */
static bool is_writable(uintptr_t *word) {
    enum { WAKE_OP_PRIVATE = 5 | 128, ADD_NOTHING = 1 << 28 };
    uint32_t nobodys = 0;
    return wp_syscall(SYS_futex, &nobodys, WAKE_OP_PRIVATE, 0, 0, word, ADD_NOTHING) >= 0;
}

/* Other threads are at work on these variables. */
__attribute__((no_sanitize("address", "thread"))) static void
change_words(uintptr_t *word, const uintptr_t *end, const struct wp_got_change *changes,
             size_t count) {
    for (; word < end; word++) {
        uintptr_t value = __atomic_load_n(word, __ATOMIC_RELAXED);
        for (size_t i = 0; value && i < count; i++)
            if (value == changes[i].from && is_writable(word))
                __atomic_compare_exchange_n(word, &(uintptr_t){value}, changes[i].to, false,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }
}

void wp_got_change_variables(const struct link_map *link, const struct wp_got_change *changes,
                             size_t count) {
    enum { MOST_PAGES = 2048 }; /* what is larger is mostly buffers */
    struct wp_module module;
    uintptr_t page = getauxval(AT_PAGESZ);
    for (size_t i = 0; wp_module_of_link(link, &module) && i < module.header_count; i++) {
        const ElfW(Phdr) *segment = &module.headers[i];
        uintptr_t at = (module.bias + segment->p_vaddr) & -page;
        uintptr_t end =
            WP_MIN(module.bias + segment->p_vaddr + segment->p_memsz, at + MOST_PAGES * page);
        for (; segment->p_type == PT_LOAD && (segment->p_flags & PF_W) && at < end; at += page)
            if (wp_memory_readable(at, page))
                change_words((uintptr_t *)at, (uintptr_t *)WP_MIN(at + page, end & -sizeof at),
                             changes, count);
    }
}

static void bypass(const struct wp_got_slot *slot, void *c_library) {
    static const char *const names[] = {
        "memcpy", "memmove", "memset", "memcmp",        "bcmp",         "strlen",      "strnlen",
        "strcmp", "strncmp", "strstr", "clock_gettime", "clock_getres", "sem_getvalue"};
    for (size_t i = 0; i < WP_COUNT(names); i++) {
        void *own = strcmp(slot->name, names[i]) ? NULL : dlsym(c_library, names[i]);
        if (own)
            wp_got_overwrite(slot->link, slot->address, (uintptr_t)own);
    }
}

void wp_got_bypass_sanitizer(void) {
    void *c_library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    if (c_library)
        wp_got_each(wp_dynamic_self(), bypass, c_library);
}
