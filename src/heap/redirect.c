/* Exporting mallocx would fool hosts that probe for jemalloc, and exporting operator new would
 * override a plugin's own. So those hooks are patched in, and only for functions that the host gets
 * from its allocator: in the GOT slots of what is loaded, and in the allocator's symbol table for
 * what is bound or loaded later. */
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/syscall.h"
#include "heap/heap.h"
#include "host/dynamic.h"
#include "host/hook.h"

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

static void overwrite(const struct link_map *link, uintptr_t *word, uintptr_t value) {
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

static struct wp_hook *heap_hook_named(const char *name) {
    /* This runs for every relocation of a large C++ program, so most names must fail quickly. */
    if (name[0] == '_' && (name[1] != 'Z' || (name[2] != 'n' && name[2] != 'd')))
        return NULL;
    struct wp_hook *hook = wp_hook_named(name);
    return hook && hook->resolved && (hook->groups & (WP_HOOKS_ALLOCATION | WP_HOOKS_FREE)) ? hook
                                                                                            : NULL;
}

/* In the allocator itself, calls go the other way: straight to the real function, so that a block
 * that it gets from its own malloc is not counted twice. */
static void patch_table(const struct link_map *link, intptr_t table_tag, intptr_t size_tag,
                        size_t stride, bool is_allocator) {
    const char *table = wp_dynamic_address(link, table_tag);
    const char *names = wp_dynamic_address(link, DT_STRTAB);
    const ElfW(Sym) *symbols = wp_dynamic_address(link, DT_SYMTAB);
    size_t size = table ? wp_dynamic_value(link, size_tag) : 0;
    for (size_t at = 0; at + stride <= size; at += stride) {
        const ElfW(Rel) *relocation = (const ElfW(Rel) *)(table + at);
        size_t symbol = SYMBOL_OF(relocation->r_info);
        struct wp_hook *hook = symbol ? heap_hook_named(names + symbols[symbol].st_name) : NULL;
        uintptr_t *slot = (uintptr_t *)(link->l_addr + relocation->r_offset);
        if (!hook || (uintptr_t)slot % sizeof *slot)
            continue;
        bool is_call = table_tag == DT_JMPREL || *slot == (uintptr_t)hook->entry;
        if (is_allocator && symbols[symbol].st_shndx != SHN_UNDEF && is_call)
            overwrite(link, slot, (uintptr_t)hook->real);
        else if (!is_allocator && !hook->exported && *slot == (uintptr_t)hook->real)
            overwrite(link, slot, (uintptr_t)hook->entry);
    }
}

static void patch_module(const struct link_map *link, bool is_allocator) {
    bool with_addends = wp_dynamic_value(link, DT_PLTREL) == DT_RELA;
    patch_table(link, DT_JMPREL, DT_PLTRELSZ, with_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel)),
                is_allocator);
    patch_table(link, DT_RELA, DT_RELASZ, sizeof(ElfW(Rela)), is_allocator);
    patch_table(link, DT_REL, DT_RELSZ, sizeof(ElfW(Rel)), is_allocator);
}

static void take_over(struct wp_hook *hook, void *context) {
    const struct link_map *allocator = context;
    if (hook->exported || wp_dynamic_definer(wp_modules_first(), hook->name) != allocator)
        return;
    ElfW(Sym) *symbol = (ElfW(Sym) *)wp_dynamic_symbol(allocator, hook->name);
    if ((symbol->st_info & 0xf) != STT_FUNC)
        return;
    wp_hook_bind(hook, (wp_function *)(allocator->l_addr + symbol->st_value));
    overwrite(allocator, (uintptr_t *)&symbol->st_value,
              (uintptr_t)hook->entry - allocator->l_addr);
}

void wp_heap_redirect(void) {
    const struct link_map *self = wp_dynamic_self();
    if (!self || wp_dynamic_rival("malloc"))
        return;
    const struct link_map *allocator = wp_dynamic_next("malloc");
    if (!allocator || wp_dynamic_is_c_library(allocator))
        return; /* the C library's own has no more to it */
    wp_hooks_each(take_over, (void *)allocator);
    for (const struct link_map *link = wp_modules_first(); link; link = link->l_next)
        if (link != self)
            patch_module(link, link == allocator);
}
