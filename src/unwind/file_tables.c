/* The tables that are not found through .eh_frame_hdr. They are read ahead of time, because a
 * signal handler may neither wait for a file nor use one of the host's descriptors. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/pages.h"
#include "base/syscall.h"
#include "unwind/tables.h"

enum { MOST_SECTIONS = 96, MOST_NAME_BYTES = 2048, LARGEST_SECTION = 256 << 20 };

struct indexed_entry {
    uint32_t function; /* from the table's `code` */
    uint32_t entry;    /* from the start of the section */
};

struct table {
    const struct table *next;
    uintptr_t bias, code;
    uint64_t identity;
    struct wp_frame_section section;
    size_t count;
    struct indexed_entry index[];
};

static const struct table *_Atomic tables;

struct file {
    long fd;
    ElfW(Ehdr) header;
    ElfW(Shdr) sections[MOST_SECTIONS];
    char names[MOST_NAME_BYTES];
};

/* Another module may be loaded where this one was. */
static uint64_t identity_of(const struct wp_module *module) {
    const uint8_t *id = NULL;
    size_t id_size = wp_module_build_id(module, &id);
    uint64_t hash =
        wp_hash_bytes(0, module->headers, module->header_count * sizeof *module->headers);
    return wp_hash_bytes(hash, id, id_size);
}

static bool search(const struct table *table, uintptr_t pc, struct wp_fde *fde) {
    const struct indexed_entry *low = table->index;
    for (size_t span = table->count; span > 1; span -= span / 2)
        if (table->code + low[span / 2].function <= pc)
            low += span / 2;
    return wp_eh_read(&table->section, table->section.start + low->entry, fde) &&
           pc >= fde->start && pc < fde->end;
}

bool wp_module_entry(const struct wp_module *module, uintptr_t pc, struct wp_fde *fde) {
    if (wp_eh_find(module, pc, fde))
        return true;
    for (const struct table *table = tables; table; table = table->next)
        if (table->bias == module->bias && table->identity == identity_of(module) &&
            search(table, pc, fde))
            return true;
    return false;
}

static int compare_entries(const void *a, const void *b) {
    const struct indexed_entry *left = a, *right = b;
    return (left->function > right->function) - (left->function < right->function);
}

/* Entries below `code` are those of functions that the linker has discarded. */
static bool add_table(const struct wp_module *module, struct wp_frame_section section,
                      uintptr_t code) {
    size_t most = 0;
    for (uintptr_t entry = section.start; (entry = wp_eh_next(&section, entry));)
        most++;
    size_t size = sizeof(struct table) + most * sizeof(struct indexed_entry);
    struct table *table = wp_pages_unlisted(size);
    if (!table)
        return false;
    *table = (struct table){tables, module->bias, code, identity_of(module), section, 0};
    struct wp_fde fde;
    for (uintptr_t entry = section.start; most--; entry = wp_eh_next(&section, entry))
        if (wp_eh_read(&section, entry, &fde) && fde.start >= code &&
            fde.start - code <= UINT32_MAX)
            table->index[table->count++] = (struct indexed_entry){
                (uint32_t)(fde.start - code), (uint32_t)(entry - section.start)};
    if (!table->count) {
        wp_pages_free(table, size);
        return false;
    }
    qsort(table->index, table->count, sizeof *table->index, compare_entries);
    tables = table;
    return true;
}

static bool read_at(const struct file *file, uint64_t offset, void *to, size_t size) {
    return wp_syscall(SYS_pread64, file->fd, to, size, offset) == (long)size;
}

static bool read_sections(struct file *file) {
    const ElfW(Ehdr) *header = &file->header;
    if (!read_at(file, 0, &file->header, sizeof *header) ||
        header->e_shentsize != sizeof *file->sections || header->e_shnum > MOST_SECTIONS ||
        header->e_shstrndx >= header->e_shnum ||
        !read_at(file, header->e_shoff, file->sections, header->e_shnum * sizeof *file->sections))
        return false;
    const ElfW(Shdr) *names = &file->sections[header->e_shstrndx];
    return read_at(file, names->sh_offset, file->names,
                   WP_MIN(names->sh_size, sizeof file->names - 1));
}

static const ElfW(Shdr) * section_named(const struct file *file, const char *name) {
    for (const ElfW(Shdr) *at = file->sections; at < file->sections + file->header.e_shnum; at++)
        if (at->sh_name < sizeof file->names && !strcmp(file->names + at->sh_name, name))
            return at->sh_type != SHT_NOBITS && !(at->sh_flags & SHF_COMPRESSED) && at->sh_size &&
                           at->sh_size <= LARGEST_SECTION
                       ? at
                       : NULL;
    return NULL;
}

static uintptr_t lowest_code(const struct file *file) {
    uintptr_t lowest = UINTPTR_MAX;
    for (const ElfW(Shdr) *at = file->sections; at < file->sections + file->header.e_shnum; at++)
        if (at->sh_flags & SHF_EXECINSTR)
            lowest = WP_MIN(lowest, at->sh_addr);
    return lowest;
}

static bool file_has(const struct file *file, uint64_t offset, const void *bytes, size_t size) {
    char chunk[512];
    for (size_t done = 0, part; done < size; done += part) {
        part = WP_MIN(size - done, sizeof chunk);
        if (!read_at(file, offset + done, chunk, part) ||
            memcmp(chunk, (const char *)bytes + done, part) != 0)
            return false;
    }
    return true;
}

/* The path may lead to another build by now. The notes hold the build id. */
static bool is_file_of(const struct file *file, const struct wp_module *module) {
    const ElfW(Phdr) *end = module->headers + module->header_count;
    for (const ElfW(Phdr) *at = module->headers; at < end; at++) {
        uintptr_t loaded = module->bias + at->p_vaddr;
        if (at->p_type == PT_NOTE && wp_module_segment(module, loaded) &&
            !file_has(file, at->p_offset, (const void *)loaded, at->p_filesz))
            return false;
    }
    return file_has(file, file->header.e_phoff, module->headers,
                    module->header_count * sizeof *module->headers);
}

static void add_eh_frame(const struct file *file, const struct wp_module *module) {
    struct wp_eh_table indexed;
    const ElfW(Shdr) *section = section_named(file, ".eh_frame");
    if (!section || wp_eh_table(module, &indexed) || !is_file_of(file, module))
        return;
    uintptr_t start = module->bias + section->sh_addr, end = start + section->sh_size;
    const ElfW(Phdr) *segment = wp_module_segment(module, start);
    if (segment && (segment->p_flags & PF_R) && segment == wp_module_segment(module, end - 1))
        add_table(module, (struct wp_frame_section){.start = start, .end = end},
                  module->bias + lowest_code(file));
}

/* It is copied: a mapping would fault if the file were cut short. */
static void add_debug_frame(const struct file *file, const struct wp_module *module) {
    const ElfW(Shdr) *section = section_named(file, ".debug_frame");
    char *copy = section && is_file_of(file, module) ? wp_pages_unlisted(section->sh_size) : NULL;
    if (!copy)
        return;
    struct wp_frame_section entries = {.start = (uintptr_t)copy,
                                       .end = (uintptr_t)copy + section->sh_size,
                                       .bias = module->bias,
                                       .is_debug_frame = true};
    if (!read_at(file, section->sh_offset, copy, section->sh_size) ||
        !add_table(module, entries, module->bias + lowest_code(file)))
        wp_pages_free(copy, section->sh_size);
}

void wp_tables_read_file(const struct wp_module *module, const char *path) {
    struct file file = {0};
    file.fd = wp_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file.fd < 0)
        return;
    if (read_sections(&file)) {
        add_eh_frame(&file, module);
        add_debug_frame(&file, module);
    }
    wp_syscall(SYS_close, file.fd);
}
