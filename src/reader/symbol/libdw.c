#include "reader/symbol/libdw.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"

struct wp_libdw wp_libdw;
static bool loaded;
static _Thread_local jmp_buf *escape;

static void load(void) {
    static const char *const names[] = {WP_LIBDW_FUNCTIONS(WP_LIBRARY_NAME) NULL};
    struct wp_error error;
    loaded = !wp_library_load("libdw.so.1", "libdw1", names, &wp_libdw, &error);
    if (loaded)
        wp_libdw.elf_version(EV_CURRENT);
    else
        wp_log(WP_LOG_WARNING, "no source lines or inline frames: %s", error.text);
}

bool wp_libdw_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded;
}

static __attribute__((noreturn)) void on_out_of_memory(void) {
    longjmp(*escape, 1);
}

bool wp_libdw_guard(void (*work)(void *opaque), void *opaque) {
    jmp_buf here;
    if (setjmp(here)) {
        escape = NULL;
        return false;
    }
    escape = &here;
    work(opaque);
    escape = NULL;
    return true;
}

static bool is_needed(struct wp_elf *elf, const Elf64_Shdr *section) {
    static const char *const needed[] = {"info",        "abbrev", "line",   "line_str", "str",
                                         "str_offsets", "addr",   "ranges", "rnglists"};
    for (size_t i = 0; i < 2 * WP_COUNT(needed); i++) {
        char name[32];
        snprintf(name, sizeof name, ".%sdebug_%s", i % 2 ? "z" : "", needed[i / 2]);
        if (wp_elf_section_is(elf, section, name))
            return true;
    }
    return section == &elf->sections[elf->names_section];
}

static bool copy_part(struct wp_elf *elf, char *copy, uint64_t offset, uint64_t size) {
    return offset <= elf->reader.size && wp_image_read(&elf->reader, offset, copy + offset, size);
}

/* The copy is as long as the file, but only the pages that are written take memory. */
static bool copy_needed(struct wp_elf *elf, char *copy) {
    size_t entry = wp_elf_is_wide(elf) ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    if (!copy_part(elf, copy, 0, sizeof(Elf64_Ehdr)) || elf->header.e_shoff % sizeof(uint32_t) ||
        !copy_part(elf, copy, elf->header.e_shoff, entry * elf->section_count))
        return false;
    for (size_t i = 1; i < elf->section_count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        if (!wp_elf_section_has_bytes(elf, section) || !is_needed(elf, section))
            memcpy(copy + elf->header.e_shoff + i * entry + offsetof(Elf64_Shdr, sh_type),
                   &(uint32_t){SHT_NOBITS}, sizeof(uint32_t));
        else if (!copy_part(elf, copy, section->sh_offset, section->sh_size))
            return false;
    }
    return true;
}

int wp_libdw_open(struct wp_libdw_file *file, struct wp_elf *elf) {
    size_t size = elf->reader.size;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == MAP_FAILED)
        return -ENOMEM;
    file->copy = (struct wp_image){copy, size, WP_IMAGE_MAPPED};
    if (copy_needed(elf, copy) && (file->elf = wp_libdw.elf_memory(copy, size)) &&
        (file->dwarf = wp_libdw.dwarf_begin_elf(file->elf, DWARF_C_READ, NULL)))
        wp_libdw.dwarf_new_oom_handler(file->dwarf, on_out_of_memory);
    return 0;
}

void wp_libdw_close(struct wp_libdw_file *file) {
    if (file->dwarf)
        wp_libdw.dwarf_end(file->dwarf);
    if (file->elf)
        wp_libdw.elf_end(file->elf);
    wp_image_free(&file->copy);
    *file = (struct wp_libdw_file){0};
}
