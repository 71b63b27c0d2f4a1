#include "reader/symbol/dwarf_split.h"

#include <dwarf.h>
#include <errno.h>
#include <unistd.h>

#include "reader/symbol/binary.h"
#include "reader/symbol/dwarf_entry.h"

struct hunt {
    struct wp_split_unit *unit;
    struct wp_split_files *files;
    uint64_t id;
    struct wp_slice addresses, ranges; /* the unit's, which stay in the binary */
    struct wp_buffer path;
    bool failed;
};

static void open_file(struct hunt *hunt, struct wp_libdw_file *file, const char *path) {
    struct stat status;
    int fd = file->elf ? -1 : wp_open_regular(path, 0, &status);
    if (fd < 0)
        return;
    struct wp_elf elf;
    int result = wp_elf_open_fd(&elf, fd, (uint64_t)status.st_size)
                     ?: wp_elf_read_sections(&elf) ?: wp_libdw_read_split(file, &elf);
    hunt->failed |= result == -ENOMEM;
    if (!file->sections[WP_DEBUG_INFO].size)
        wp_libdw_close(file);
    wp_elf_close(&elf);
    close(fd);
}

/* libdw would join the two halves only if it had opened the file itself, and may not know packages.
 * So it is shown one unit's sections as though they were a whole file. */
static void try_sections(struct hunt *hunt, const struct wp_slice *parts) {
    struct wp_split_unit *unit = hunt->unit;
    struct wp_slice sections[WP_DEBUG_SECTIONS] = {
        [WP_DEBUG_INFO] = parts[WP_DEBUG_INFO],
        [WP_DEBUG_ABBREV] = parts[WP_DEBUG_ABBREV],
        [WP_DEBUG_STR] = parts[WP_DEBUG_STR],
        [WP_DEBUG_STR_OFFSETS] = parts[WP_DEBUG_STR_OFFSETS],
        [WP_DEBUG_RNGLISTS] = parts[WP_DEBUG_RNGLISTS],
        [WP_DEBUG_ADDR] = hunt->addresses,
        [WP_DEBUG_RANGES] = hunt->ranges,
    };
    hunt->failed |= wp_libdw_assemble(&unit->view, sections) != 0;
    Dwarf_Die entry;
    uint8_t type;
    uint64_t id;
    for (Dwarf_CU *at = NULL;
         unit->view.dwarf &&
         !wp_libdw.dwarf_get_units(unit->view.dwarf, at, &at, NULL, &type, &entry, NULL);)
        if (type == DW_UT_split_compile &&
            !wp_libdw.dwarf_cu_info(at, NULL, NULL, NULL, NULL, &id, NULL, NULL) &&
            id == hunt->id) {
            unit->entry = entry;
            return;
        }
    wp_libdw_close(&unit->view);
}

static void try_object(struct hunt *hunt, const char *path) {
    struct wp_split_unit *unit = hunt->unit;
    if (unit->entry.addr)
        return;
    open_file(hunt, &unit->object, path);
    if (unit->object.elf)
        try_sections(hunt, unit->object.sections);
    if (!unit->entry.addr)
        wp_libdw_close(&unit->object);
}

static void try_objects(struct hunt *hunt, const char *name, const char *built_in) {
    const char *binary = hunt->files->binary;
    int home = (int)(basename(binary) - binary);
    try_object(hunt, *name == '/' ? name : wp_path(&hunt->path, "%s/%s", built_in, name));
    try_object(hunt, wp_path(&hunt->path, "%.*s%s", home, binary, name));
    try_object(hunt, wp_path(&hunt->path, "%.*s%s", home, binary, basename(name)));
    WP_LIST_EACH (folder, hunt->files->folders) {
        try_object(hunt, wp_path(&hunt->path, "%s/%s", folder, name));
        try_object(hunt, wp_path(&hunt->path, "%s/%s", folder, basename(name)));
    }
}

static uint64_t number_at(struct wp_slice table, uint64_t position, size_t size) {
    wp_slice_take(&table, position * size);
    return wp_slice_take_number(&table, size);
}

/* The index has a row for each unit, which says where its part of each section is. */
static void try_package(struct hunt *hunt, const struct wp_libdw_file *package) {
    static const enum wp_debug_section sections_by_id[] = {[1] = WP_DEBUG_INFO,
                                                           [3] = WP_DEBUG_ABBREV,
                                                           [6] = WP_DEBUG_STR_OFFSETS,
                                                           [8] = WP_DEBUG_RNGLISTS};
    struct wp_slice index = package->sections[WP_DEBUG_CU_INDEX];
    struct wp_slice header = wp_slice_take(&index, 16);
    uint64_t columns = number_at(header, 1, 4), units = number_at(header, 2, 4);
    uint64_t slots = number_at(header, 3, 4), row = 0;
    struct wp_slice ids = wp_slice_take(&index, slots * 8), rows = wp_slice_take(&index, slots * 4);
    struct wp_slice titles = wp_slice_take(&index, columns * 4);
    for (size_t slot = 0; !row && slot < ids.size / 8; slot++)
        row = number_at(ids, slot, 8) == hunt->id ? number_at(rows, slot, 4) : 0;
    if (!row)
        return;
    struct wp_slice parts[WP_DEBUG_SECTIONS] = {[WP_DEBUG_STR] = package->sections[WP_DEBUG_STR]};
    for (size_t column = 0; column < titles.size / 4; column++) {
        uint64_t id = number_at(titles, column, 4), cell = (row - 1) * columns + column;
        if (id >= WP_COUNT(sections_by_id) || !sections_by_id[id])
            continue;
        struct wp_slice section = package->sections[sections_by_id[id]];
        wp_slice_take(&section, number_at(index, cell, 4));
        parts[sections_by_id[id]] =
            wp_slice_take(&section, number_at(index, units * columns + cell, 4));
    }
    try_sections(hunt, parts);
}

static void find_package(struct hunt *hunt) {
    struct wp_split_files *files = hunt->files;
    WP_LIST_EACH (folder, files->folders) {
        open_file(hunt, &files->package,
                  wp_path(&hunt->path, "%s/%s.dwp", folder, basename(files->binary)));
    }
    open_file(hunt, &files->package, wp_path(&hunt->path, "%s.dwp", files->binary));
    files->sought_package = true;
}

static struct wp_slice from_base(struct wp_slice section, Dwarf_Die skeleton, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word base;
    if (!wp_libdw.dwarf_formudata(wp_entry_find(&skeleton, name, &attribute), &base))
        wp_slice_take(&section, base);
    return section;
}

int wp_split_unit_open(struct wp_split_unit *unit, struct wp_split_files *files,
                       const struct wp_libdw_file *whole, Dwarf_Die skeleton) {
    struct hunt hunt = {.unit = unit, .files = files};
    bool is_standard = wp_entry_has(skeleton, DW_AT_dwo_name);
    const char *name = wp_entry_text(skeleton, is_standard ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    if (!name || wp_libdw.dwarf_cu_info(skeleton.cu, NULL, NULL, NULL, NULL, &hunt.id, NULL, NULL))
        return 0;
    hunt.addresses = from_base(whole->sections[WP_DEBUG_ADDR], skeleton,
                               is_standard ? DW_AT_addr_base : DW_AT_GNU_addr_base);
    hunt.ranges = from_base(whole->sections[WP_DEBUG_RANGES], skeleton, DW_AT_GNU_ranges_base);
    if (!files->sought_package)
        find_package(&hunt);
    try_package(&hunt, &files->package);
    try_objects(&hunt, name, wp_entry_text(skeleton, DW_AT_comp_dir) ?: ".");
    hunt.failed |= hunt.path.failed;
    wp_buffer_free(&hunt.path);
    return hunt.failed ? -ENOMEM : 0;
}

void wp_split_unit_close(struct wp_split_unit *unit) {
    wp_libdw_close(&unit->view);
    wp_libdw_close(&unit->object);
    unit->entry = (Dwarf_Die){0};
}
