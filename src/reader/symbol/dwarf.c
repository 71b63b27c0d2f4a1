#include "reader/symbol/dwarf.h"

#include <dwarf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "reader/symbol/dwarf_entry.h"
#include "reader/symbol/dwarf_lines.h"
#include "reader/symbol/dwarf_names.h"
#include "reader/symbol/dwarf_split.h"

enum { DEEPEST_ENTRY = 400 };

struct unit_range {
    uint64_t start, end;
    Dwarf_Off unit;
};

struct wp_dwarf {
    struct wp_libdw_file file, shared;
    struct wp_split_files split;
    WP_VEC(struct unit_range) ranges; /* those of one unit are together */
    bool failed;
};

/* A function that holds an address, and the one that it was inlined into. */
struct scope {
    Dwarf_Die entry;
    uint32_t outer;
};

struct walk {
    struct wp_dwarf *dwarf;
    const struct wp_batch *batch;
    wp_source_fn *visit;
    void *opaque;
    struct claim {
        Dwarf_Off unit;
        uint32_t scope; /* the innermost so far, or 0 */
    } * claims;         /* for each place */
    struct wp_source_frame *frames;

    /* The unit in hand. */
    Dwarf_Off unit;
    struct wp_split_unit split;
    Dwarf_Addr split_base; /* what its ranges count from, which only the skeleton says */
    struct wp_dwarf_names names;
    WP_VEC(size_t) positions;
    WP_VEC(struct scope) scopes;
    const void *furthest_entry;
    bool thorough;
};

/* Steps through an entry's code, from *cursor = 0. Linkers move what they discard to 0 or 1. */
static bool next_range(Dwarf_Die *entry, Dwarf_Addr split_base, ptrdiff_t *cursor, Dwarf_Addr *base,
                       struct unit_range *range) {
    while ((*cursor = wp_libdw.dwarf_ranges(entry, *cursor, base, &range->start, &range->end)) >
           0) {
        if (split_base && wp_entry_has(*entry, DW_AT_ranges) && !*base) {
            range->start += split_base;
            range->end += split_base;
        }
        if (range->start > 1 && range->start < range->end)
            return true;
    }
    return false;
}

/* From the units themselves: clang writes no .debug_aranges, so a file may have them for a part. */
static void index_units(void *opaque) {
    struct wp_dwarf *dwarf = opaque;
    size_t header;
    for (Dwarf_Off at = 0, next;
         !wp_libdw.dwarf_nextcu(dwarf->file.dwarf, at, &next, &header, NULL, NULL, NULL) &&
         next > at;
         at = next) {
        struct unit_range range = {.unit = at + header};
        Dwarf_Die entry;
        Dwarf_Addr base = 0;
        if (!wp_libdw.dwarf_offdie(dwarf->file.dwarf, range.unit, &entry))
            continue;
        for (ptrdiff_t cursor = 0; next_range(&entry, 0, &cursor, &base, &range);)
            dwarf->failed |= !wp_vec_push(&dwarf->ranges, range);
    }
}

int wp_dwarf_open(struct wp_dwarf **opened, struct wp_elf *elf, struct wp_elf *shared,
                  const char *path, const struct wp_list *folders) {
    *opened = NULL;
    if (!wp_libdw_load())
        return 0;
    struct wp_dwarf *dwarf = calloc(1, sizeof *dwarf);
    int result = dwarf ? wp_libdw_open(&dwarf->file, elf) : -ENOMEM;
    if (!result && shared)
        result = wp_libdw_open(&dwarf->shared, shared);
    if (!result && dwarf->file.dwarf) {
        dwarf->split = (struct wp_split_files){.binary = path, .folders = folders};
        wp_dwarf_lines_move_discarded(dwarf->file.sections[WP_DEBUG_LINE]);
        if (dwarf->shared.dwarf)
            wp_libdw.dwarf_setalt(dwarf->file.dwarf, dwarf->shared.dwarf);
        if (wp_libdw_guard(index_units, dwarf) && !dwarf->failed) {
            *opened = dwarf;
            return 0;
        }
        result = -ENOMEM;
    }
    wp_dwarf_free(dwarf);
    return result;
}

void wp_dwarf_free(struct wp_dwarf *dwarf) {
    if (!dwarf)
        return;
    wp_libdw_close(&dwarf->file);
    wp_libdw_close(&dwarf->shared);
    wp_libdw_close(&dwarf->split.package);
    free(dwarf->ranges.items);
    free(dwarf);
}

/* Makes a function the innermost scope of the places in it, and says whether there were any. */
static bool enter_function(struct walk *walk, Dwarf_Die *entry, bool inlined) {
    const struct wp_batch *batch = walk->batch;
    struct unit_range range;
    Dwarf_Addr base = 0;
    bool entered = false;
    for (ptrdiff_t cursor = 0; next_range(entry, walk->split_base, &cursor, &base, &range);)
        for (size_t i = wp_batch_find(batch, range.start);
             i < batch->places.count && batch->places.items[i].address < range.end; i++) {
            struct claim *claim = &walk->claims[i];
            if (claim->unit != walk->unit)
                continue;
            if (wp_vec_push(&walk->scopes, (struct scope){*entry, inlined ? claim->scope : 0}))
                claim->scope = (uint32_t)walk->scopes.count - 1;
            else
                walk->dwarf->failed = true;
            entered = true;
        }
    return entered;
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, int depth, bool in_function) {
    Dwarf_Die entry;
    if (depth > DEEPEST_ENTRY || wp_libdw.dwarf_child(parent, &entry))
        return;
    do {
        if ((const void *)entry.addr <= walk->furthest_entry) /* damaged links could loop */
            return;
        walk->furthest_entry = entry.addr;
        int tag = wp_libdw.dwarf_tag(&entry);
        bool descend = tag == DW_TAG_namespace || tag == DW_TAG_module ||
                       tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                       tag == DW_TAG_catch_block;
        /* What was inlined into a discarded function may seem to lie in live code. */
        bool is_inside = in_function;
        if (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && in_function))
            descend = is_inside = enter_function(walk, &entry, tag == DW_TAG_inlined_subroutine);
        if (descend || walk->thorough)
            walk_children(walk, &entry, depth + 1, is_inside);
    } while (!wp_libdw.dwarf_siblingof(&entry, &entry));
}

/* Most functions are at the top of a unit or in namespaces. Only for the rest (lambdas, Rust's
 * methods) is it worth looking inside every type and function. */
static void find_scopes(struct walk *walk, Dwarf_Die *unit) {
    for (int pass = 0; pass < 2; pass++) {
        walk->dwarf->failed |= !wp_vec_reserve(&walk->scopes, 1);
        if (walk->dwarf->failed)
            return;
        walk->scopes.count = 1;
        walk->furthest_entry = unit->addr;
        walk->thorough = pass;
        for (size_t i = 0; i < walk->positions.count; i++)
            walk->claims[walk->positions.items[i]].scope = 0;
        walk_children(walk, unit, 0, false);
        size_t found = 0;
        for (size_t i = 0; i < walk->positions.count; i++)
            found += walk->claims[walk->positions.items[i]].scope != 0;
        if (found == walk->positions.count)
            return;
    }
}

/* Whether `file` is the one that defines the function, rather than one that its body includes. */
static bool is_home(const struct walk *walk, Dwarf_Files *files, Dwarf_Die function,
                    const char *file) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    if (!file ||
        wp_libdw.dwarf_formudata(wp_entry_find(&function, DW_AT_decl_file, &attribute), &number))
        return true;
    /* After LTO or dwz, it may be declared in another unit. */
    if (!walk->split.entry.addr && (!wp_libdw.dwarf_diecu(&function, &unit, NULL, NULL) ||
                                    wp_libdw.dwarf_getsrcfiles(&unit, &files, NULL)))
        return true;
    const char *home = wp_libdw.dwarf_filesrc(files, (size_t)number, NULL, NULL);
    return !home || !strcmp(basename(home), basename(file));
}

static void report(struct walk *walk, Dwarf_Die *unit, const char *folder, size_t position) {
    struct wp_source_frame frame = {.folder = folder};
    Dwarf_Line *line = wp_libdw.dwarf_getsrc_die(unit, walk->batch->places.items[position].address);
    if (line && !wp_libdw.dwarf_lineno(line, &frame.line))
        frame.file = wp_libdw.dwarf_linesrc(line, NULL, NULL);
    Dwarf_Files *files = NULL;
    wp_libdw.dwarf_getsrcfiles(unit, &files, NULL);

    size_t count = 0;
    for (uint32_t id = walk->claims[position].scope; id; id = walk->scopes.items[id].outer) {
        const struct scope *scope = &walk->scopes.items[id];
        Dwarf_Die entry = scope->entry;
        frame.symbol = scope->outer || !walk->batch->places.items[position].name
                           ? wp_dwarf_full_name(&walk->names, entry)
                           : wp_dwarf_symbol(entry);
        frame.start_line = is_home(walk, files, entry, frame.file)
                               ? wp_entry_number(entry, DW_AT_decl_line, 0)
                               : 0;
        count -= count == WP_MOST_INLINED; /* the real function always comes last */
        walk->frames[count++] = frame;
        frame.line = wp_entry_number(entry, DW_AT_call_line, 0);
        frame.file = wp_libdw.dwarf_filesrc(
            files, (size_t)wp_entry_number(entry, DW_AT_call_file, -1), NULL, NULL);
    }
    walk->dwarf->failed |= walk->names.failed;
    if (!count && frame.file) /* assembly, or a missing .dwo: lines, but no functions */
        walk->frames[count++] = frame;
    if (count && !walk->dwarf->failed)
        walk->visit(walk->opaque, position, walk->frames, count);
}

static void leave_unit(struct walk *walk) {
    wp_dwarf_names_free(&walk->names);
    wp_split_unit_close(&walk->split);
    walk->split_base = 0;
}

static void resolve_unit(struct walk *walk) {
    Dwarf_Die unit;
    if (!wp_libdw.dwarf_offdie(walk->dwarf->file.dwarf, walk->unit, &unit))
        return;
    leave_unit(walk);
    walk->dwarf->failed |=
        wp_split_unit_open(&walk->split, &walk->dwarf->split, &walk->dwarf->file, unit) != 0;
    if (walk->split.entry.addr)
        wp_libdw.dwarf_lowpc(&unit, &walk->split_base);
    find_scopes(walk, walk->split.entry.addr ? &walk->split.entry : &unit);
    /* libdw has put a relative folder in the names of the files already. */
    const char *folder = wp_entry_text(unit, DW_AT_comp_dir);
    for (size_t i = 0; i < walk->positions.count && !walk->dwarf->failed; i++)
        report(walk, &unit, folder && *folder == '/' ? folder : NULL, walk->positions.items[i]);
}

static void claim_places(struct walk *walk, const struct unit_range *range) {
    const struct wp_batch *batch = walk->batch;
    for (size_t i = wp_batch_find(batch, range->start);
         i < batch->places.count && batch->places.items[i].address < range->end; i++)
        if (!walk->claims[i].unit) {
            walk->claims[i].unit = range->unit;
            walk->dwarf->failed |= !wp_vec_push(&walk->positions, i);
        }
}

static void resolve_units(void *opaque) {
    struct walk *walk = opaque;
    const struct wp_dwarf *dwarf = walk->dwarf;
    for (size_t i = 0; i < dwarf->ranges.count && !dwarf->failed;) {
        walk->unit = dwarf->ranges.items[i].unit;
        walk->positions.count = 0;
        for (; i < dwarf->ranges.count && dwarf->ranges.items[i].unit == walk->unit; i++)
            claim_places(walk, &dwarf->ranges.items[i]);
        if (walk->positions.count)
            resolve_unit(walk);
    }
}

int wp_dwarf_resolve(struct wp_dwarf *dwarf, const struct wp_batch *batch, wp_source_fn *visit,
                     void *opaque) {
    struct walk walk = {.dwarf = dwarf, .batch = batch, .visit = visit, .opaque = opaque};
    walk.claims = calloc(batch->places.count + 1, sizeof *walk.claims);
    walk.frames = calloc(WP_MOST_INLINED, sizeof *walk.frames);
    if (!walk.claims || !walk.frames || !wp_libdw_guard(resolve_units, &walk))
        dwarf->failed = true;
    leave_unit(&walk);
    free(walk.claims);
    free(walk.frames);
    free(walk.positions.items);
    free(walk.scopes.items);
    return dwarf->failed ? -ENOMEM : 0;
}

void wp_dwarf_load(void) {
    wp_libdw_load();
}
