#include "unwind/module.h"

#include <dlfcn.h>
#include <string.h>

#include "base/futex.h"
#include "unwind/memory.h"

_Atomic uint64_t wp_modules_epoch = WP_EPOCH_STEP;
static _Atomic uint32_t pins;
static const struct link_map *first_link;
static struct wp_module executable;

/* glibc's _dl_find_object, from 2.35. Declared here, so that an older one can build us. */
struct found_object {
    unsigned long long flags;
    void *start, *end;
    const struct link_map *link;
    unsigned long long rest[12];
};
extern int find_object(void *address, struct found_object *found) __asm__("_dl_find_object")
    __attribute__((weak));

static int note_executable(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    executable = (struct wp_module){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, ""};
    return 1;
}

void wp_modules_init(void) {
    dl_iterate_phdr(note_executable, NULL);
    /* The handle of the executable is its link map, in glibc and in musl. */
    first_link = dlopen(NULL, RTLD_LAZY);
}

const struct link_map *wp_modules_first(void) {
    return first_link;
}

static bool describe(const struct link_map *link, uintptr_t start, struct wp_module *module) {
    if (link == first_link) {
        *module = executable;
        return true;
    }
    const ElfW(Ehdr) *elf = (const ElfW(Ehdr) *)start;
    if (!elf || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    *module = (struct wp_module){link->l_addr, (const ElfW(Phdr) *)(start + elf->e_phoff),
                                 elf->e_phnum, link->l_name};
    /* patchelf may move the headers out of the first segment; they are mapped in one of the
     * others, but we cannot tell where. */
    return elf->e_phoff + elf->e_phnum * sizeof(ElfW(Phdr)) <= 4096 ||
           wp_memory_readable((uintptr_t)module->headers, elf->e_phnum * sizeof(ElfW(Phdr)));
}

static bool ask_loader(uintptr_t address, struct wp_module *module) {
    struct found_object found;
    return !find_object((void *)address, &found) &&
           describe(found.link, (uintptr_t)found.start, module);
}

bool wp_module_of_link(const struct link_map *link, struct wp_module *module) {
    if (find_object && link != first_link)
        return ask_loader((uintptr_t)link->l_ld, module);
    /* A shared object's first segment is at address 0, unless it was prelinked. */
    return (link == first_link || wp_memory_readable(link->l_addr, sizeof(ElfW(Ehdr)))) &&
           describe(link, link->l_addr, module);
}

/* For C libraries without _dl_find_object. A link joins the list only once it is mapped. */
static bool search_links(uintptr_t address, struct wp_module *module) {
    *module = executable;
    if (wp_module_segment(module, address))
        return true;
    if (!first_link || !wp_modules_pin())
        return false;
    const struct link_map *nearest = NULL;
    for (const struct link_map *link = first_link->l_next; link; link = link->l_next)
        if (link->l_addr <= WP_MIN(address, (uintptr_t)link->l_ld) &&
            (!nearest || link->l_addr > nearest->l_addr))
            nearest = link;
    bool found =
        nearest && wp_module_of_link(nearest, module) && wp_module_segment(module, address);
    wp_modules_unpin();
    return found;
}

bool wp_module_find(uintptr_t address, struct wp_module *module) {
    if (find_object)
        return ask_loader(address, module);
    return search_links(address, module);
}

size_t wp_module_build_id(const struct wp_module *module, const uint8_t **id) {
    for (size_t i = 0; i < module->header_count; i++) {
        const ElfW(Phdr) *header = &module->headers[i];
        uintptr_t at = module->bias + header->p_vaddr, end = at + header->p_filesz;
        if (header->p_type != PT_NOTE || !wp_module_segment(module, at))
            continue;
        uintptr_t padding = header->p_align == 8 ? 7 : 3;
        while (at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            uintptr_t body = (at + sizeof *note + note->n_namesz + padding) & ~padding;
            at = (body + note->n_descsz + padding) & ~padding;
            if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                !memcmp(note + 1, "GNU", 4)) {
                *id = (const uint8_t *)body;
                return note->n_descsz;
            }
        }
    }
    return 0;
}

bool wp_modules_pin(void) {
    pins++;
    if (!wp_epoch_unsettled(wp_modules_epoch))
        return true;
    pins--;
    return false;
}

void wp_modules_unpin(void) {
    pins--;
}

void wp_modules_closing(void) {
    wp_modules_epoch += WP_EPOCH_STEP + 1;
    /* A pin lasts a microsecond unless its thread is preempted. The wait has an end, in case a
     * signal handler jumped out from under one. */
    for (uint32_t held, round = 0; (held = pins) && round < 2000; round++)
        wp_futex_wait(&pins, held, WP_MILLISECOND / 20);
}

void wp_modules_closed(void) {
    uint64_t epoch = wp_modules_epoch;
    while (wp_epoch_unsettled(epoch) &&
           !atomic_compare_exchange_weak(&wp_modules_epoch, &epoch, epoch + WP_EPOCH_STEP - 1)) {
    }
}

void wp_modules_forked(void) {
    pins = 0;
    wp_modules_epoch = (wp_modules_epoch / WP_EPOCH_STEP + 1) * WP_EPOCH_STEP;
}
