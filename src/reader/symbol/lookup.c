#include "reader/symbol/lookup.h"

#include <errno.h>
#include <string.h>

#include "reader/symbol/debug_file.h"
#include "reader/symbol/debuginfod.h"
#include "reader/symbol/eh_frame.h"
#include "reader/symbol/mini_debug.h"
#include "reader/symbol/plt.h"
#include "reader/symbol/sizeless.h"
#include "reader/symbol/symtab.h"
#include "reader/symbol/vdso.h"

static bool is_open(const struct wp_elf *elf) {
    return elf->segments;
}

static void check_memory(struct wp_lookup *lookup, int result) {
    lookup->failed |= result == -ENOMEM;
}

/* Only `full` is worth a download. */
static struct wp_debug_search debug_search(const struct wp_lookup *lookup) {
    return (struct wp_debug_search){&lookup->search->folders, lookup->search->index,
                                    lookup->search->detail == WP_SYMBOLS_FULL,
                                    lookup->search->patience};
}

/* The separate debug file, which stays closed when there is none. */
static struct wp_elf *open_debug(struct wp_lookup *lookup) {
    struct wp_binary *module = lookup->module;
    if (!module->sought_debug) {
        check_memory(lookup, wp_debug_file_find(debug_search(lookup), module, &lookup->binary));
        module->sought_debug = !lookup->failed;
    }
    if (module->debug.bytes && !is_open(&lookup->debug))
        check_memory(lookup, wp_debug_file_open(module, &lookup->debug));
    return &lookup->debug;
}

static int open_by_build_id(struct wp_lookup *lookup, int result) {
    const struct wp_search *search = lookup->search;
    struct wp_binary *module = lookup->module;
    const char *path = wp_debug_index_next(search->index, &search->folders, module->build_id, NULL);
    if (path && wp_binary_try(module, path))
        return wp_binary_open(module, &search->folders, &lookup->binary);
    return search->folders.size && search->index->entries.failed ? -ENOMEM : result;
}

int wp_lookup_begin(struct wp_lookup *lookup, struct wp_binary *module,
                    const struct wp_search *search) {
    *lookup = (struct wp_lookup){.module = module, .search = search};
    int result = wp_binary_open(module, &search->folders, &lookup->binary);
    if (result && result != -ENOMEM)
        result = open_by_build_id(lookup, result);
    if (!result || result == -ENOMEM || module->ambiguous)
        return result;
    if (!module->sought_debug && debug_search(lookup).download) {
        struct wp_buffer path = {0};
        if (wp_debuginfod_fetch(WP_FETCH_BINARY, module->build_id, wp_binary_name(module),
                                search->patience, &path) &&
            wp_binary_try(module, path.data))
            result = wp_binary_open(module, &search->folders, &lookup->binary);
        wp_buffer_free(&path);
    }
    if (!result || is_open(open_debug(lookup)))
        return 0;
    return lookup->failed ? -ENOMEM : result;
}

void wp_lookup_end(struct wp_lookup *lookup) {
    wp_elf_close(&lookup->binary);
    wp_elf_close(&lookup->debug);
}

void wp_lookup_again(struct wp_binary *module) {
    wp_dwarf_free(module->dwarf);
    module->dwarf = NULL;
    module->sought_debug = module->sought_dwarf = false;
}

void wp_lookup_forget(struct wp_binary *module) {
    wp_dwarf_free(module->dwarf);
    wp_image_free(&module->binary);
    wp_image_free(&module->debug);
    wp_image_free(&module->mini_debug);
}

static bool is_code(const Elf64_Phdr *segment) {
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

/* Translates the address if the mapping has the size of the link-time addresses [start, end). */
static bool link_address_in(uint64_t start, uint64_t end, const struct wp_mapping *mapping,
                            uint64_t *address) {
    static const uint64_t page_sizes[] = {1, 4096, 16384, 65536};
    for (size_t i = 0; i < WP_COUNT(page_sizes); i++) {
        uint64_t mask = page_sizes[i] - 1;
        if (((end + mask) & ~mask) - (start & ~mask) == mapping->limit - mapping->start) {
            *address += (start & ~mask) - mapping->start;
            return true;
        }
    }
    return false;
}

/* Our recorder makes one mapping of all of a file's code. If that is in several segments, as after
 * BOLT, the distance between them in memory is not the one in the file. */
static bool link_address_across_segments(const struct wp_elf *elf, const struct wp_mapping *mapping,
                                         uint64_t *address) {
    const Elf64_Phdr *first = NULL, *last = NULL;
    for (size_t i = 0; i < elf->segment_count; i++)
        if (is_code(&elf->segments[i])) {
            last = &elf->segments[i];
            first = first ?: last;
        }
    return first != last &&
           link_address_in(first->p_vaddr, last->p_vaddr + last->p_memsz, mapping, address);
}

/* A debug file keeps its segments' addresses and sizes but not their offsets. */
static bool link_address_by_size(const struct wp_elf *elf, const struct wp_mapping *mapping,
                                 uint64_t *address) {
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (is_code(segment) &&
            link_address_in(segment->p_vaddr, segment->p_vaddr + segment->p_memsz, mapping,
                            address))
            return true;
    }
    return false;
}

bool wp_lookup_link_address(const struct wp_lookup *lookup, const struct wp_mapping *mapping,
                            uint64_t *address) {
    const struct wp_elf *elf = is_open(&lookup->binary) ? &lookup->binary : &lookup->debug;
    if (link_address_across_segments(elf, mapping, address))
        return true;
    uint64_t offset = *address - mapping->start + mapping->offset;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (!is_code(segment))
            continue;
        /* A debug file may stand in the binary's place too. */
        if (elf == &lookup->debug || segment->p_filesz < segment->p_memsz / 2)
            return link_address_by_size(elf, mapping, address);
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static void name_from_mini_debug(struct wp_lookup *lookup, enum wp_symbol_match match,
                                 struct wp_batch *batch) {
    struct wp_binary *module = lookup->module;
    if (!module->sought_mini_debug) {
        check_memory(lookup, wp_mini_debug_unpack(&lookup->binary, &module->mini_debug));
        module->sought_mini_debug = !lookup->failed;
    }
    struct wp_elf elf;
    check_memory(lookup, wp_elf_open(&elf, &module->mini_debug));
    wp_symtab_name(&elf, match, batch);
    wp_elf_close(&elf);
}

static void name_from_tables(struct wp_lookup *lookup, enum wp_symbol_match match,
                             struct wp_batch *batch) {
    wp_symtab_name(&lookup->binary, match, batch);
    if (match == WP_MATCH_CODE)
        wp_plt_name(&lookup->binary, batch);
    if (!wp_batch_all_named(batch))
        wp_symtab_name(open_debug(lookup), match, batch);
    if (!wp_batch_all_named(batch))
        name_from_mini_debug(lookup, match, batch);
}

/* Assembly may give a function no size, and then the unwind tables or the next symbol end it. */
static void name_by_starts(struct wp_lookup *lookup, struct wp_batch *batch) {
    struct wp_batch starts = {0};
    for (size_t i = 0; i < batch->places.count; i++)
        if (!batch->places.items[i].name)
            wp_batch_add(&starts, batch->places.items[i].start, (uint32_t)i);
    wp_batch_sort(&starts);
    name_from_tables(lookup, WP_MATCH_ENTRY, &starts);
    wp_batch_take_names(batch, &starts);
}

void wp_lookup_code(struct wp_lookup *lookup, struct wp_batch *batch) {
    name_from_tables(lookup, WP_MATCH_CODE, batch);
    wp_eh_frame_find_starts(&lookup->binary, batch);
    wp_sizeless_find_starts(&lookup->binary, batch);
    wp_sizeless_find_starts(&lookup->debug, batch);
    name_by_starts(lookup, batch);
    if (!strcmp(lookup->module->path, WP_VDSO))
        wp_vdso_name_bodies(&lookup->binary, batch);
}

void wp_lookup_data(struct wp_lookup *lookup, struct wp_batch *batch) {
    name_from_tables(lookup, WP_MATCH_DATA, batch);
}

static struct wp_dwarf *open_dwarf(struct wp_lookup *lookup) {
    struct wp_binary *module = lookup->module;
    if (module->sought_dwarf || lookup->search->detail != WP_SYMBOLS_FULL)
        return module->dwarf;
    struct wp_elf *elf = wp_has_dwarf(&lookup->binary) ? &lookup->binary : open_debug(lookup);
    if (wp_has_dwarf(elf)) {
        struct wp_image shared_image = {0};
        struct wp_elf shared;
        check_memory(lookup,
                     wp_debug_file_find_shared(debug_search(lookup), module, elf, &shared_image));
        check_memory(lookup, wp_elf_open(&shared, &shared_image));
        if (!lookup->failed)
            check_memory(lookup,
                         wp_dwarf_open(&module->dwarf, elf, is_open(&shared) ? &shared : NULL,
                                       module->path, &lookup->search->folders));
        wp_elf_close(&shared);
        wp_image_free(&shared_image);
    }
    module->sought_dwarf = !lookup->failed;
    return module->dwarf;
}

void wp_lookup_source(struct wp_lookup *lookup, const struct wp_batch *batch, wp_source_fn *visit,
                      void *opaque) {
    struct wp_binary *module = lookup->module;
    if (!batch->places.count || !open_dwarf(lookup) ||
        !wp_dwarf_resolve(module->dwarf, batch, visit, opaque))
        return;
    wp_dwarf_free(module->dwarf);
    module->dwarf = NULL;
    module->sought_dwarf = false;
    lookup->failed = true;
}
