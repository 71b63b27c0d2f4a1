#include "hook/dynamic.h"

#include <string.h>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#pragma weak gnu_get_libc_version
#else
extern ElfW(Dyn) _DYNAMIC[]; /* our own dynamic section, by the linker */
#endif

uintptr_t wp_dynamic_value(const struct link_map *link, intptr_t tag) {
    for (const ElfW(Dyn) *entry = link->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static uintptr_t distance(uintptr_t address, const void *place) {
    return WP_MIN(address - (uintptr_t)place, (uintptr_t)place - address);
}

void *wp_dynamic_address(const struct link_map *link, intptr_t tag) {
    /* glibc relocates the entries where the section is writable, and musl never does. The right
     * address is the nearer to the section: gVisor's vDSO is linked above where it is loaded. */
    uintptr_t value = wp_dynamic_value(link, tag), moved = value + link->l_addr;
    return (void *)(value && distance(moved, link->l_ld) < distance(value, link->l_ld) ? moved
                                                                                       : value);
}

static const ElfW(Sym) *
    if_defines(const struct link_map *link, uint32_t index, const char *name, uintptr_t address) {
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)wp_dynamic_address(link, DT_SYMTAB) + index;
    const char *strings = wp_dynamic_address(link, DT_STRTAB);
    if (address && link->l_addr + symbol->st_value != address)
        return NULL;
    return symbol->st_shndx != SHN_UNDEF && !strcmp(strings + symbol->st_name, name) ? symbol
                                                                                     : NULL;
}

const ElfW(Sym) * wp_dynamic_symbol(const struct link_map *link, const char *name) {
    return wp_dynamic_symbol_at(link, name, 0);
}

const ElfW(Sym) *
    wp_dynamic_symbol_at(const struct link_map *link, const char *name, uintptr_t address) {
    const ElfW(Sym) *found = NULL;
    const uint32_t *table = wp_dynamic_address(link, DT_GNU_HASH);
    if (!table) {
        /* The older table's second word counts the symbols. It is rare enough to scan. */
        table = wp_dynamic_address(link, DT_HASH);
        for (uint32_t index = 1; table && !found && index < table[1]; index++)
            found = if_defines(link, index, name, address);
        return found;
    }
    uint32_t hash = 5381, bucket_count = table[0], first_symbol = table[1], filter_words = table[2];
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        hash = hash * 33 + *c;
    const uint32_t *buckets = table + 4 + filter_words * (sizeof(uintptr_t) / sizeof *table);
    const uint32_t *hashes = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !found;) {
        uint32_t stored = hashes[index - first_symbol];
        if ((stored | 1) == (hash | 1))
            found = if_defines(link, index, name, address);
        index = stored & 1 ? 0 : index + 1; /* the low bit ends a chain */
    }
    return found;
}

void (*wp_dynamic_function(const struct link_map *link, const char *name))(void) {
    const ElfW(Sym) *symbol = wp_dynamic_symbol(link, name);
    return symbol && (symbol->st_info & 0xf) == STT_FUNC
               ? (void (*)(void))(link->l_addr + symbol->st_value)
               : NULL;
}

struct search {
    const struct link_map *link;
    const char *name; /* NULL for this library */
};

static int walk_links(struct dl_phdr_info *info, size_t size, void *context) {
    struct search *search = context;
    (void)info, (void)size;
    while (search->link && !(search->name ? wp_dynamic_symbol(search->link, search->name) != NULL
                                          : search->link->l_ld == _DYNAMIC))
        search->link = search->link->l_next;
    return 1;
}

static int walk_later_links(struct dl_phdr_info *info, size_t size, void *context) {
    struct search *search = context;
    search->link = search->link->l_next;
    return walk_links(info, size, context);
}

const struct link_map *wp_dynamic_definer(const struct link_map *link, const char *name) {
    struct search search = {link, name};
    dl_iterate_phdr(walk_links, &search); /* for its lock, which keeps dlclose waiting */
    return search.link;
}

const struct link_map *wp_dynamic_self(void) {
    static const struct link_map *_Atomic self;
    if (!self)
        self = wp_dynamic_definer(wp_modules_first(), NULL);
    return self;
}

const struct link_map *wp_dynamic_next(const char *name) {
    const struct link_map *self = wp_dynamic_self();
    struct search search = {self, name};
    if (self)
        dl_iterate_phdr(walk_later_links, &search);
    return search.link;
}

struct function_search {
    const char *name;
    bool is_past_us;
    void *found;
};

static int look_for_function(struct dl_phdr_info *info, size_t size, void *context) {
    struct function_search *search = context;
    struct wp_module module = {info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, ""};
    const ElfW(Phdr) *dynamic = wp_module_header(&module, PT_DYNAMIC);
    struct link_map link = {.l_addr = module.bias,
                            .l_ld = dynamic ? (void *)(module.bias + dynamic->p_vaddr) : NULL};
    const ElfW(Sym) *symbol = search->is_past_us ? wp_dynamic_symbol(&link, search->name) : NULL;
    if (symbol && (symbol->st_info & 0xf) == STT_FUNC)
        search->found = (void *)(module.bias + symbol->st_value);
    search->is_past_us |= link.l_ld == _DYNAMIC;
    return (void)size, symbol != NULL;
}

void *wp_dynamic_next_function(const char *name) {
    struct function_search search = {.name = name};
    dl_iterate_phdr(look_for_function, &search);
    return search.found;
}

bool wp_dynamic_is_under_valgrind(void) {
    static _Atomic enum { UNKNOWN, YES, NO } answer; /* kept: a child may not ask the loader */
    if (!answer)
        answer = wp_dynamic_definer(wp_modules_first(), "_vgnU_freeres") ? YES : NO;
    return answer == YES;
}

const struct link_map *wp_dynamic_rival(const char *name) {
    const struct link_map *definer = wp_dynamic_definer(wp_modules_first(), name);
    return definer && definer->l_ld != _DYNAMIC ? definer : NULL;
}

bool wp_dynamic_is_c_library(const struct link_map *link) {
    /* The second is for libpthread, which was apart before glibc 2.34. */
    return wp_dynamic_symbol(link, "__libc_start_main") ||
           wp_dynamic_symbol(link, "__pthread_unwind_next");
}

bool wp_dynamic_has_our_libc(void) {
#ifdef __GLIBC__
    return gnu_get_libc_version;
#else
    return true;
#endif
}
