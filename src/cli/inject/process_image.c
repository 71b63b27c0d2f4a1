#include "cli/inject/process_image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory_map.h"

enum { MOST_MODULES = 4096, LONGEST_CHAIN = 4096, MOST_DYNAMIC_ENTRIES = 1024, LONGEST_NAME = 64 };

/* The public part of the loader's link_map. */
struct link {
    uint64_t bias, name, dynamic, next;
};

bool wp_process_image_read(const struct wp_process_image *image, uint64_t address, void *out,
                           size_t size) {
    return pread(image->memory, out, size, (off_t)address) == (ssize_t)size;
}

static uint32_t word_at(const struct wp_process_image *image, uint64_t table, uint64_t index) {
    uint32_t word;
    return wp_process_image_read(image, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

const Elf64_Phdr *wp_loaded_module_segment(const struct wp_loaded_module *module, uint32_t type) {
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == type)
            return &module->segments[i];
    return NULL;
}

static void read_dynamic(const struct wp_process_image *image, struct wp_loaded_module *module) {
    const Elf64_Phdr *segment = wp_loaded_module_segment(module, PT_DYNAMIC);
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t count =
        segment ? (size_t)WP_MIN(segment->p_memsz, (uint64_t)sizeof entries) / sizeof *entries : 0;
    if (!count || !wp_process_image_read(image, module->bias + segment->p_vaddr, entries,
                                         count * sizeof *entries))
        return;
    for (const Elf64_Dyn *entry = entries; entry < entries + count && entry->d_tag; entry++) {
        /* The loader relocates these only where the section is writable. */
        uint64_t address =
            entry->d_un.d_ptr + (entry->d_un.d_ptr < module->start ? module->bias : 0);
        if (entry->d_tag == DT_SYMTAB)
            module->symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            module->strings = address;
        else if (entry->d_tag == DT_GNU_HASH)
            module->gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            module->hash = address;
    }
}

static bool read_segments(const struct wp_process_image *image, uint64_t address, uint64_t count,
                          struct wp_loaded_module *module) {
    module->segment_count = (size_t)WP_MIN(count, (uint64_t)WP_MOST_SEGMENTS);
    return wp_process_image_read(image, address, module->segments,
                                 module->segment_count * sizeof *module->segments);
}

static void describe(const struct wp_process_image *image, struct wp_loaded_module *module) {
    module->start = UINT64_MAX;
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD) {
            module->start = WP_MIN(module->start, module->bias + segment->p_vaddr);
            module->end = WP_MAX(module->end, module->bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    read_dynamic(image, module);
}

static bool read_library(const struct wp_process_image *image, uint64_t bias,
                         struct wp_loaded_module *module) {
    Elf64_Ehdr header;
    *module = (struct wp_loaded_module){.bias = bias};
    if (!wp_process_image_read(image, bias, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_segments(image, bias + header.e_phoff, header.e_phnum, module))
        return false;
    describe(image, module);
    return true;
}

/* The list may change as it is read, but not the part up to the loader itself. */
static int read_modules(struct wp_process_image *image, const uint64_t auxiliary[AT_ENTRY + 1]) {
    struct wp_loaded_module loader, module = {.is_permanent = true};
    if (!auxiliary[AT_BASE] || !read_library(image, auxiliary[AT_BASE], &loader))
        return 0;
    uint64_t debug = wp_process_image_symbol(image, &loader, "_r_debug").start;
    struct link link = {0};
    if (!debug ||
        !wp_process_image_read(image, debug + sizeof debug, &link.next, sizeof link.next) ||
        !wp_process_image_read(image, link.next, &link, sizeof link) ||
        !read_segments(image, auxiliary[AT_PHDR], auxiliary[AT_PHNUM], &module))
        return -ENOEXEC;
    module.bias = link.bias;
    describe(image, &module);
    bool has_room = wp_vec_push(&image->modules, module), is_permanent = true;
    for (int i = 0; i < MOST_MODULES && wp_process_image_read(image, link.next, &link, sizeof link);
         i++) {
        if (read_library(image, link.bias, &module)) {
            module.is_permanent = is_permanent;
            has_room &= wp_vec_push(&image->modules, module);
        }
        is_permanent &= link.bias != loader.bias;
    }
    image->loader = wp_process_image_module_at(image, loader.start);
    return !has_room ? -ENOMEM : image->loader ? 0 : -ENOEXEC;
}

int wp_process_image_open(struct wp_process_image *image, pid_t pid) {
    char path[64];
    wp_process_memory_file(pid, "mem", path);
    *image = (struct wp_process_image){.memory = open(path, O_RDWR | O_CLOEXEC)};
    if (image->memory < 0)
        return -errno;
    struct wp_buffer bytes = {0};
    wp_process_memory_file(pid, "auxv", path);
    int result = wp_file_read(path, 1 << 16, &bytes, NULL);
    uint64_t auxiliary[AT_ENTRY + 1] = {0}, pair[2];
    for (size_t at = 0; at + sizeof pair <= bytes.size; at += sizeof pair) {
        memcpy(pair, bytes.data + at, sizeof pair);
        if (pair[0] < WP_COUNT(auxiliary))
            auxiliary[pair[0]] = pair[1];
    }
    wp_buffer_free(&bytes);
    image->entry = auxiliary[AT_ENTRY];
    return result ?: read_modules(image, auxiliary);
}

void wp_process_image_close(struct wp_process_image *image) {
    if (image->memory >= 0)
        close(image->memory);
    free(image->modules.items);
    *image = (struct wp_process_image){.memory = -1};
}

static struct wp_extent if_named(const struct wp_process_image *image,
                                 const struct wp_loaded_module *module, uint64_t index,
                                 const char *name) {
    Elf64_Sym symbol;
    char text[LONGEST_NAME];
    size_t size = WP_MIN(strlen(name) + 1, sizeof text);
    bool fits = wp_process_image_read(image, module->symbols + index * sizeof symbol, &symbol,
                                      sizeof symbol) &&
                symbol.st_shndx != SHN_UNDEF &&
                wp_process_image_read(image, module->strings + symbol.st_name, text, size) &&
                !memcmp(text, name, size);
    return fits ? (struct wp_extent){module->bias + symbol.st_value, symbol.st_size}
                : (struct wp_extent){0};
}

static struct wp_extent by_gnu_hash(const struct wp_process_image *image,
                                    const struct wp_loaded_module *module, const char *name) {
    uint32_t hash = 5381, head[4] = {0}; /* buckets, the first symbol, the filter's words */
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        hash = hash * 33 + *c;
    wp_process_image_read(image, module->gnu_hash, head, sizeof head);
    uint64_t buckets = module->gnu_hash + sizeof head + head[2] * sizeof(uint64_t);
    uint64_t index = head[0] ? word_at(image, buckets, hash % head[0]) : 0;
    struct wp_extent found = {0};
    for (int step = 0; index && !found.start && step < LONGEST_CHAIN; step++) {
        uint32_t stored = word_at(image, buckets, head[0] + index - head[1]);
        if ((stored | 1) == (hash | 1))
            found = if_named(image, module, index, name);
        index = stored & 1 ? 0 : index + 1;
    }
    return found;
}

static struct wp_extent by_old_hash(const struct wp_process_image *image,
                                    const struct wp_loaded_module *module, const char *name) {
    uint32_t hash = 0, buckets = word_at(image, module->hash, 0);
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        hash = (hash << 4) + *c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint64_t index = buckets ? word_at(image, module->hash, 2 + hash % buckets) : 0;
    struct wp_extent found = {0};
    for (int step = 0; index && !found.start && step < LONGEST_CHAIN; step++) {
        found = if_named(image, module, index, name);
        index = word_at(image, module->hash, index + 2 + buckets);
    }
    return found;
}

struct wp_extent wp_process_image_symbol(const struct wp_process_image *image,
                                         const struct wp_loaded_module *module, const char *name) {
    return module->gnu_hash ? by_gnu_hash(image, module, name) : by_old_hash(image, module, name);
}

const struct wp_loaded_module *wp_process_image_definer(const struct wp_process_image *image,
                                                        const char *name) {
    for (size_t i = 0; i < image->modules.count; i++)
        if (wp_process_image_symbol(image, &image->modules.items[i], name).start)
            return &image->modules.items[i];
    return NULL;
}

const struct wp_loaded_module *wp_process_image_module_at(const struct wp_process_image *image,
                                                          uint64_t address) {
    for (size_t i = 0; i < image->modules.count; i++)
        if (address >= image->modules.items[i].start && address < image->modules.items[i].end)
            return &image->modules.items[i];
    return NULL;
}
