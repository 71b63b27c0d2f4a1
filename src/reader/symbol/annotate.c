#include "reader/symbol/annotate.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "pprof/vocabulary.h"
#include "reader/symbol/call_sites.h"
#include "reader/symbol/demangle.h"
#include "reader/symbol/perf_map.h"

#define NO_NAMES WP_COMMENT_WARNING "no names for "

struct writer {
    struct wp_profile *profile;
    const struct wp_binary *module;
    const struct wp_search *search;
    struct wp_batch *batch;
    struct wp_buffer text;
    bool has_unnamed;
    const char *doubt; /* why a file with no build id cannot be the one that ran */
};

/* What a location's lines tell, from least to most. */
enum knowledge { NOTHING, PLACE, NAME, SOURCE };

static bool is_place(const struct writer *writer, const char *name) {
    const char *file = wp_binary_name(writer->module);
    size_t length = strlen(file);
    return !*name || !strcmp(name, WP_FRAME_UNKNOWN) ||
           (!strncmp(name, file, length) && !strncmp(name + length, "+0x", 3));
}

static enum knowledge knowledge_of(const struct writer *writer, uint32_t location) {
    const struct wp_profile *profile = writer->profile;
    uint32_t count = profile->locations.items[location].line_count;
    if (!count)
        return NOTHING;
    const struct wp_line *lines = wp_location_lines(profile, location);
    uint32_t name = profile->functions.items[lines[count - 1].function].name;
    if (is_place(writer, wp_profile_string(profile, name)))
        return PLACE;
    return count > 1 || lines->line ? SOURCE : NAME;
}

static struct wp_mapping *mapping_of(const struct writer *writer, uint32_t location) {
    return &writer->profile->mappings.items[writer->profile->locations.items[location].mapping];
}

static uint32_t add_text(struct writer *writer) {
    uint32_t string = wp_profile_add_bytes(writer->profile, writer->text.data, writer->text.size);
    writer->profile->failed |= writer->text.failed;
    wp_buffer_clear(&writer->text);
    return string;
}

static struct wp_function function_for_symbol(struct writer *writer, const char *symbol) {
    wp_demangle(symbol, &writer->text);
    return (struct wp_function){.name = add_text(writer),
                                .system_name = wp_profile_add_string(writer->profile, symbol)};
}

static struct wp_function function_for_place(struct writer *writer, uint64_t start) {
    if (wp_perf_map_is(writer->module->path))
        wp_buffer_puts(&writer->text, WP_FRAME_UNKNOWN);
    else
        wp_buffer_printf(&writer->text, "%s+0x%" PRIx64, wp_binary_name(writer->module), start);
    return (struct wp_function){.name = add_text(writer)};
}

static void set_function(struct writer *writer, uint32_t location, struct wp_function function) {
    struct wp_line line = {.function = wp_profile_add_function(writer->profile, &function)};
    wp_profile_set_lines(writer->profile, location, &line, 1);
}

/* For an address that no file explains. */
static void write_offset(struct writer *writer, uint32_t location) {
    const struct wp_mapping *mapping = mapping_of(writer, location);
    uint64_t address = writer->profile->locations.items[location].address;
    enum knowledge known = knowledge_of(writer, location);
    writer->has_unnamed |= known < NAME;
    if (known == NOTHING)
        set_function(writer, location,
                     function_for_place(writer, address - mapping->start + mapping->offset));
}

static void write_names(struct writer *writer) {
    for (size_t i = 0; i < writer->batch->places.count; i++) {
        const struct wp_place *place = &writer->batch->places.items[i];
        const char *symbol = wp_batch_name(writer->batch, place);
        if (knowledge_of(writer, place->owner) < NAME) {
            struct wp_function function = symbol ? function_for_symbol(writer, symbol)
                                                 : function_for_place(writer, place->start);
            function.file =
                wp_profile_add_string(writer->profile, wp_batch_file(writer->batch, place) ?: "");
            set_function(writer, place->owner, function);
        }
        mapping_of(writer, place->owner)->has_functions = true;
    }
}

/* The symbol table names the real function, so that `names` and `full` agree. But DWARF shows when
 * it has only added a suffix, as to the "parse.12" that LTO makes of a second "parse". */
static const char *outermost_symbol(const char *in_table, const char *in_dwarf) {
    size_t length = in_dwarf ? strlen(in_dwarf) : 0;
    if (!in_table || (length && !strncmp(in_table, in_dwarf, length) && in_table[length] == '.'))
        return in_dwarf;
    return in_table;
}

static void write_source(void *opaque, size_t position, const struct wp_source_frame *frames,
                         size_t count) {
    struct writer *writer = opaque;
    const struct wp_place *place = &writer->batch->places.items[position];
    if (knowledge_of(writer, place->owner) == SOURCE &&
        writer->profile->locations.items[place->owner].line_count >= count)
        return;
    struct wp_line lines[WP_MOST_INLINED];
    for (size_t i = 0; i < count; i++) {
        const char *symbol = frames[i].symbol;
        if (i == count - 1)
            symbol = outermost_symbol(wp_batch_name(writer->batch, place), symbol);
        struct wp_function function =
            symbol ? function_for_symbol(writer, symbol) : function_for_place(writer, place->start);
        if (frames[i].file && frames[i].folder && frames[i].file[0] != '/')
            wp_buffer_printf(&writer->text, "%s/", frames[i].folder);
        wp_buffer_puts(&writer->text, frames[i].file ? frames[i].file : "");
        function.file = add_text(writer);
        function.start_line = frames[i].start_line;
        lines[i] = (struct wp_line){wp_profile_add_function(writer->profile, &function),
                                    frames[i].line, 0};
    }
    wp_profile_set_lines(writer->profile, place->owner, lines, count);
    struct wp_mapping *mapping = mapping_of(writer, place->owner);
    mapping->has_functions = mapping->has_filenames = true;
    mapping->has_line_numbers = mapping->has_inline_frames = true;
}

/* Fills in the places' addresses, and takes out those that the file does not have. */
static void find_addresses(struct writer *writer, const struct wp_lookup *lookup) {
    struct wp_batch *batch = writer->batch;
    size_t kept = 0;
    for (size_t i = 0; i < batch->places.count; i++) {
        uint32_t location = batch->places.items[i].owner;
        uint64_t address = writer->profile->locations.items[location].address;
        if (!lookup || wp_lookup_link_address(lookup, mapping_of(writer, location), &address))
            batch->places.items[kept++] =
                (struct wp_place){.address = address, .start = address, .owner = location};
        else
            write_offset(writer, location);
    }
    batch->places.count = kept;
    wp_batch_sort(batch);
}

static bool is_newer(struct timespec file, struct timespec profile) {
    return profile.tv_sec && (file.tv_sec != profile.tv_sec ? file.tv_sec > profile.tv_sec
                                                            : file.tv_nsec > profile.tv_nsec);
}

/* A few callers follow no call even in the right file: those around a signal handler. */
static bool fits_callers(const struct writer *writer, struct wp_lookup *lookup) {
    size_t counts[WP_CALL_ABSENT + 1] = {0};
    for (size_t i = 0; i < writer->batch->places.count; i++) {
        uint32_t location = writer->batch->places.items[i].owner;
        uint64_t address = writer->profile->locations.items[location].address;
        if (writer->search->is_caller[location])
            counts[wp_lookup_link_address(lookup, mapping_of(writer, location), &address)
                       ? wp_call_site_at(&lookup->binary, address)
                       : WP_CALL_ABSENT]++;
    }
    return counts[WP_CALL_ABSENT] < 2 || counts[WP_CALL_ABSENT] <= counts[WP_CALL_FOUND];
}

static const char *doubt_about(const struct writer *writer, struct wp_lookup *lookup) {
    const struct wp_binary *module = writer->module;
    if (*module->build_id || !writer->search->is_caller || module->path[0] == '[')
        return NULL;
    if (!module->is_given && is_newer(module->modified, writer->search->written))
        return "it is newer than the profile, which has no build ids";
    return fits_callers(writer, lookup) ? NULL : "the file is not the build that ran";
}

static int annotate_elf(struct writer *writer, struct wp_binary *module,
                        const struct wp_search *search) {
    struct wp_lookup lookup;
    int result = wp_lookup_begin(&lookup, module, search);
    if (!result && (writer->doubt = doubt_about(writer, &lookup)))
        result = -ESTALE;
    if (!result) {
        find_addresses(writer, &lookup);
        wp_lookup_code(&lookup, writer->batch);
        if (!writer->batch->names.failed && !lookup.failed)
            wp_lookup_source(&lookup, writer->batch, write_source, writer);
    }
    if (lookup.failed)
        result = -ENOMEM;
    wp_lookup_end(&lookup);
    return result;
}

static int annotate_generated(struct writer *writer) {
    const struct wp_binary *module = writer->module;
    find_addresses(writer, NULL);
    int result = -ENOENT;
    if (module->pid) { /* a service may have a /tmp of its own */
        const char *path =
            wp_path(&writer->text, "/proc/%d/root%s", (int)module->pid, module->path);
        result = wp_perf_map_name(path, module->owner, writer->batch);
        writer->profile->failed |= writer->text.failed;
        wp_buffer_clear(&writer->text);
    }
    return result ? wp_perf_map_name(module->path, module->owner, writer->batch) : 0;
}

static void warn_of_file(const struct writer *writer, int problem) {
    const struct wp_binary *module = writer->module;
    const char *id = module->build_id;
    const char *cause = writer->doubt        ? writer->doubt
                        : problem == ESTALE  ? "the file there is not the build that ran"
                        : problem == ENOEXEC ? "it is not an ELF file"
                                             : wp_error_text(problem);
    if (*id && writer->search->folders.size)
        wp_profile_add_comment(writer->profile,
                               NO_NAMES
                               "%s (%s). No file in the debug folders has its build id, %s: "
                               "add the one that does, and use `wickprof symbolize`.",
                               module->path, cause, id);
    else
        wp_profile_add_comment(writer->profile,
                               NO_NAMES
                               "%s (%s). Run `wickprof symbolize --debug-dir FOLDER` on this "
                               "profile, with the file that ran%s%s%s in FOLDER.",
                               module->path, cause, *id ? " (build id " : "", id, *id ? ")" : "");
}

static void warn(const struct writer *writer, int problem) {
    const char *path = writer->module->path;
    if (!wp_perf_map_is(path)) {
        /* Other profilers have such mappings as [kernel.kallsyms], which no file stands behind. */
        if (path[0] != '[')
            warn_of_file(writer, problem);
    } else if (problem == ENOENT) {
        wp_profile_add_comment(writer->profile,
                               NO_NAMES "generated code. Have the runtime write /tmp/perf-PID.map, "
                                        "as node does with --perf-basic-prof.");
    } else {
        wp_profile_add_comment(writer->profile,
                               NO_NAMES "generated code: %s must be a readable file that belongs "
                                        "to you, to root or to the program's user.",
                               path);
    }
}

int wp_annotate(struct wp_profile *profile, struct wp_binary *module,
                const struct wp_search *search, struct wp_batch *batch) {
    struct writer writer = {.profile = profile, .module = module, .search = search, .batch = batch};
    int result = wp_perf_map_is(module->path) ? annotate_generated(&writer)
                                              : annotate_elf(&writer, module, search);
    if (batch->names.failed)
        result = -ENOMEM;
    if (!result) {
        write_names(&writer);
    } else if (result != -ENOMEM) {
        for (size_t i = 0; i < batch->places.count; i++)
            write_offset(&writer, batch->places.items[i].owner);
        if (writer.has_unnamed)
            warn(&writer, -result);
    }
    wp_buffer_free(&writer.text);
    return result == -ENOMEM ? result : 0;
}

void wp_annotate_drop_warnings(struct wp_profile *profile) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->comments.count; i++) {
        uint32_t comment = profile->comments.items[i];
        if (strncmp(wp_profile_string(profile, comment), NO_NAMES, strlen(NO_NAMES)) != 0)
            profile->comments.items[kept++] = comment;
    }
    profile->comments.count = kept;
}
