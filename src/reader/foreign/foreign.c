#include "reader/foreign/foreign.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory_map.h"

size_t wp_foreign_read_some(struct wp_foreign *process, uint64_t address, void *out, size_t size) {
    if (!process->memory) {
        char path[64];
        wp_process_memory_file(process->pid, "mem", path);
        process->memory = open(path, O_RDONLY | O_CLOEXEC) + 1;
    }
    ssize_t got =
        address > INT64_MAX ? 0 : pread64(process->memory - 1, out, size, (off64_t)address);
    return got > 0 ? (size_t)got : 0;
}

void wp_foreign_rest(struct wp_foreign *process) {
    if (process->memory)
        close(process->memory - 1);
    process->memory = 0;
}

static void drop_modules(struct wp_foreign *process, wp_module_dropper *drop, void *context) {
    for (size_t i = 0; i < process->modules.count; i++) {
        if (drop)
            drop(&process->modules.items[i], context);
        free(process->modules.items[i].path);
        free(process->modules.items[i].segments);
    }
    free(process->modules.items);
    wp_buffer_free(&process->entries);
    wp_id_map_free(&process->entry_at);
    process->modules = (__typeof__(process->modules)){0};
    process->entry_at = (struct wp_id_map){0};
}

void wp_foreign_free(struct wp_foreign *process, wp_module_dropper *drop, void *context) {
    drop_modules(process, drop, context);
    wp_foreign_rest(process);
}

/* Only files with code count, since reading a device's mapping may have effects. */
static void find_modules(const struct wp_memory_map *map, struct wp_foreign *found) {
    static const char deleted[] = " (deleted)";
    const struct wp_area *head = NULL;
    bool is_listed = false;
    for (size_t i = 0; i < map->areas.count; i++) {
        const struct wp_area *area = &map->areas.items[i];
        if (!area->inode && strcmp(area->name, "[vdso]") != 0)
            continue;
        if (!head || head->inode != area->inode || (!area->offset && area->start > area[-1].end))
            head = area, is_listed = false;
        if (is_listed || head->offset || !head->is_readable || head->is_shared ||
            !area->is_executable)
            continue;
        is_listed = true;
        size_t length = strlen(head->name), tail = strlen(deleted);
        length -= length > tail && !strcmp(head->name + length - tail, deleted) ? tail : 0;
        char *path = strndup(head->name, length);
        if (path && !wp_vec_push(&found->modules, (struct wp_foreign_module){
                                                      head->start, head->inode, .path = path}))
            free(path);
    }
}

bool wp_foreign_list(struct wp_foreign *process, wp_module_dropper *drop, void *context) {
    enum { RESTS_FOR_EACH_LISTING = 1000 };
    uint64_t start = wp_now();
    struct wp_memory_map map;
    struct wp_foreign found = {0};
    if (!wp_memory_map_read(process->pid, &map))
        find_modules(&map, &found);
    wp_memory_map_free(&map);
    bool is_same = found.modules.count == process->modules.count;
    for (size_t i = 0; is_same && i < found.modules.count; i++)
        is_same = found.modules.items[i].head == process->modules.items[i].head &&
                  found.modules.items[i].inode == process->modules.items[i].inode;
    if (is_same) {
        drop_modules(&found, NULL, NULL);
        process->next_listing = start + (wp_now() - start) * RESTS_FOR_EACH_LISTING;
    } else {
        drop_modules(process, drop, context);
        process->modules = found.modules;
    }
    process->has_missed = false;
    return !is_same;
}

static void read_build_id(struct wp_foreign *process, struct wp_foreign_module *module,
                          const ElfW(Phdr) * segment) {
    uint8_t notes[512];
    size_t size = wp_foreign_read_some(process, module->bias + segment->p_vaddr, notes,
                                       WP_MIN((size_t)segment->p_filesz, sizeof notes));
    size_t padding = segment->p_align == 8 ? 7 : 3;
    ElfW(Nhdr) note;
    for (uint64_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        uint64_t name = at + sizeof note, body = (name + note.n_namesz + padding) & ~padding;
        at = (body + note.n_descsz + padding) & ~padding;
        if (at > size || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
            memcmp(notes + name, "GNU", 4) != 0 || note.n_descsz > sizeof module->build_id / 2)
            continue;
        for (size_t i = 0; i < note.n_descsz; i++)
            snprintf(module->build_id + 2 * i, 3, "%02x", notes[body + i]);
    }
}

static void read_module(struct wp_foreign *process, struct wp_foreign_module *module) {
    ElfW(Ehdr) header;
    module->was_read = true;
    if (!wp_foreign_read(process, module->head, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(ElfW(Phdr)) ||
        !header.e_phnum || header.e_phnum > WP_FOREIGN_SEGMENTS ||
        !(module->segments = calloc(header.e_phnum, sizeof *module->segments)) ||
        !wp_foreign_read(process, module->head + header.e_phoff, module->segments,
                         header.e_phnum * sizeof *module->segments))
        return;
    module->segment_count = header.e_phnum;
    for (size_t i = module->segment_count; i--;)
        if (module->segments[i].p_type == PT_LOAD)
            module->bias =
                module->head + module->segments[i].p_offset - module->segments[i].p_vaddr;
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_NOTE)
            read_build_id(process, module, &module->segments[i]);
}

struct wp_foreign_module *wp_foreign_module_at(struct wp_foreign *process, uint64_t address) {
    struct wp_foreign_module *module = process->modules.items;
    if (!process->modules.count || address < module->head)
        return NULL;
    for (size_t span = process->modules.count; span > 1; span -= span / 2)
        if (module[span / 2].head <= address)
            module += span / 2;
    if (!module->was_read)
        read_module(process, module);
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - module->bias - segment->p_vaddr < segment->p_memsz)
            return module;
    }
    return NULL;
}
