#include "reader/collect/store_modules.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

static uint32_t module_path(struct wp_store_reader *reader, const struct wp_snapshot_entry *module,
                            const struct wp_module_place *place) {
    struct wp_snapshot_entry real;
    if (wp_snapshot_entry(&reader->snapshot, place->real_path, 1, 0, &real))
        return wp_profile_add_bytes(reader->totals->all, real.key,
                                    WP_MIN(real.key_size, (uint32_t)PATH_MAX));
    char path[2 * PATH_MAX + 2];
    const char *name = (const char *)module->key + sizeof(struct wp_module_key);
    int length = (int)WP_MIN(module->key_size - sizeof(struct wp_module_key), (size_t)PATH_MAX);
    struct wp_snapshot_entry folder = {.key = ""};
    bool is_relative = wp_snapshot_entry(&reader->snapshot, place->directory, 1, 0, &folder);
    if (is_relative && length > 2 && !memcmp(name, "./", 2))
        name += 2, length -= 2;
    snprintf(path, sizeof path, "%.*s%s%.*s", (int)WP_MIN(folder.key_size, (uint32_t)PATH_MAX),
             (const char *)folder.key, is_relative ? "/" : "", length, name);
    return wp_profile_add_string(reader->totals->all, path);
}

static void pin(struct wp_store_reader *reader, struct wp_read_module *module) {
    enum { PAGE = 4096 };
    struct wp_module_key key;
    struct wp_module_place place;
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&reader->snapshot, wp_handle_ref(module->handle), sizeof key,
                           sizeof place, &entry))
        return;
    memcpy(&key, entry.key, sizeof key);
    memcpy(&place, entry.payload, sizeof place);
    char build_id[2 * sizeof key.build_id + 1] = "";
    for (size_t i = 0; i < WP_MIN(key.build_id_size, sizeof key.build_id); i++)
        snprintf(build_id + 2 * i, 3, "%02x", key.build_id[i]);

    struct wp_totals *totals = reader->totals;
    struct wp_mapping mapping = {
        .start = place.bias + key.code_start,
        .limit = place.bias + (key.code_end + PAGE - 1) / PAGE * PAGE,
        .offset = key.code_offset,
        .file = module_path(reader, &entry, &place),
        .build_id = wp_profile_add_string(totals->all, build_id),
    };
    uint64_t stamp =
        wp_symbolizer_pin(totals->symbolizer, wp_profile_string(totals->all, mapping.file),
                          build_id, reader->pid, reader->offered);
    module->code_start = key.code_start;
    module->loaded_at = mapping.start;
    module->mapping = wp_totals_mapping(totals, mapping, stamp);
    module->shift = totals->all->mappings.items[module->mapping].start - key.code_start;
}

static void unpin(struct wp_store_reader *reader, struct wp_read_module *module) {
    const struct wp_profile *all = reader->totals->all;
    const struct wp_mapping *mapping = &all->mappings.items[module->mapping];
    if (module->mapping)
        wp_symbolizer_unpin(reader->totals->symbolizer, wp_profile_string(all, mapping->file),
                            wp_profile_string(all, mapping->build_id));
    module->mapping = 0;
    module->is_held = false;
}

static struct wp_read_module *find_or_add(struct wp_store_reader *reader, wp_ref ref) {
    wp_handle handle = wp_store_reader_handle(reader, ref);
    uint32_t position = wp_id_map_find(&reader->module_positions, handle);
    if (!ref)
        return NULL;
    if (!position) {
        position = (uint32_t)reader->modules.count + 1;
        if (!wp_vec_push(&reader->modules, (struct wp_read_module){.handle = handle}) ||
            !wp_id_map_add(&reader->module_positions, handle, position)) {
            reader->totals->all->failed = true;
            return NULL;
        }
    }
    return &reader->modules.items[position - 1];
}

const struct wp_read_module *wp_store_modules_get(struct wp_store_reader *reader, wp_ref ref) {
    struct wp_read_module *module = find_or_add(reader, ref);
    if (module && !module->mapping)
        pin(reader, module);
    return module && module->mapping ? module : NULL;
}

void wp_store_modules_hold(struct wp_store_reader *reader, wp_ref ref, uint64_t bias, int file) {
    struct wp_read_module *module = find_or_add(reader, ref);
    if (!module)
        return;
    unpin(reader, module);
    reader->offered = file;
    pin(reader, module);
    reader->offered = -1;
    module->is_held = module->mapping;
    module->loaded_at = bias + module->code_start;
    reader->unloads_seen = 0; /* it may have gone already */
}

static uint64_t filled(const struct wp_store_reader *reader) {
    const struct wp_store *store = reader->snapshot.store;
    return (store->current & ~(uint64_t)UINT32_MAX) + store->segments[WP_LASTING].used +
           store->segments[wp_handle_segment(store->current)].used;
}

bool wp_store_modules_may_be_new(const struct wp_store_reader *reader) {
    return filled(reader) != reader->filled_when_pinned;
}

static void pin_if_new(wp_ref ref, void *context) {
    struct wp_store_reader *reader = context;
    wp_handle handle = wp_store_reader_handle(reader, ref);
    if (!wp_id_map_find(&reader->module_positions, handle) &&
        !wp_store_reader_is_finished_with(reader, handle))
        wp_store_modules_get(reader, ref);
}

void wp_store_modules_pin_new(struct wp_store_reader *reader) {
    reader->filled_when_pinned = filled(reader);
    for (uint32_t segment = 0; segment < reader->snapshot.extents.segment_count; segment++)
        wp_snapshot_each(&reader->snapshot, segment, WP_ENTRY_MODULE, pin_if_new, reader);
}

/* A library's link has the start of its name, as libz.so.1 has of libz.so.1.3. If we are mistaken,
 * the next new address pins it again. */
static bool is_loaded(const char *maps, uint64_t address, const char *path) {
    char start[24];
    snprintf(start, sizeof start, "%08" PRIx64 "-", address);
    const char *line = maps ? strstr(maps, start) : NULL;
    const char *name = strrchr(path, '/') ?: path;
    return line && memmem(line, strcspn(line, "\n"), name, strlen(name));
}

void wp_store_modules_unpin_unloaded(struct wp_store_reader *reader) {
    char path[48];
    struct wp_buffer maps = {0};
    snprintf(path, sizeof path, "/proc/%d/maps", (int)reader->pid);
    wp_file_read(path, 16 << 20, &maps, NULL);
    const struct wp_profile *all = reader->totals->all;
    for (size_t i = 0; i < reader->modules.count; i++) {
        struct wp_read_module *module = &reader->modules.items[i];
        if (module->mapping && wp_handle_segment(module->handle) != WP_LASTING &&
            !is_loaded(maps.data, module->loaded_at,
                       wp_profile_string(all, all->mappings.items[module->mapping].file)))
            unpin(reader, module);
    }
    wp_buffer_free(&maps);
}

void wp_store_modules_sweep(struct wp_store_reader *reader) {
    wp_id_map_free(&reader->module_positions);
    reader->module_positions = (struct wp_id_map){0};
    uint32_t kept = 0;
    for (size_t i = 0; i < reader->modules.count; i++) {
        struct wp_read_module module = reader->modules.items[i];
        if (wp_store_reader_is_finished_with(reader, module.handle) && !module.is_held) {
            unpin(reader, &module);
        } else {
            reader->modules.items[kept++] = module;
            reader->totals->all->failed |=
                !wp_id_map_add(&reader->module_positions, module.handle, kept);
        }
    }
    reader->modules.count = kept;
}

void wp_store_modules_free(struct wp_store_reader *reader) {
    for (size_t i = 0; i < reader->modules.count; i++)
        unpin(reader, &reader->modules.items[i]);
    free(reader->modules.items);
    wp_id_map_free(&reader->module_positions);
}
