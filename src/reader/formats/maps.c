#include "reader/formats/maps.h"

#include <errno.h>
#include <stdlib.h>

#include "pprof/vocabulary.h"

enum { MAX_VARIABLES = 16 };

struct reader {
    struct wp_parser *parser;
    WP_VEC(struct wp_mapping) mappings;
    /* From "build=/some/folder" lines, for paths that start with "$build". */
    struct {
        const char *name, *value;
    } variables[MAX_VARIABLES];
    size_t variable_count;
};

bool wp_is_maps_title(struct wp_scan line) {
    return wp_scan_token(&line, "MAPPED_LIBRARIES:") || wp_scan_token(&line, "--- Memory map:");
}

static const char *keep(struct wp_profile *profile, struct wp_scan text) {
    return wp_profile_string(profile, wp_profile_add_bytes(profile, text.at, wp_scan_size(text)));
}

static bool read_variable(struct reader *reader, struct wp_scan line) {
    if (!wp_scan_find(line, "=") || reader->variable_count == MAX_VARIABLES)
        return false;
    struct wp_profile *profile = reader->parser->profile;
    reader->variables[reader->variable_count].name =
        keep(profile, wp_scan_trim(wp_scan_until(&line, '=')));
    reader->variables[reader->variable_count++].value = keep(profile, line);
    return true;
}

static uint32_t add_path(struct reader *reader, struct wp_scan path) {
    struct wp_buffer *text = &reader->parser->name;
    wp_buffer_clear(text);
    for (size_t i = reader->variable_count; i--;) {
        struct wp_scan rest = path;
        if (wp_scan_take(&rest, "$") && wp_scan_take(&rest, reader->variables[i].name)) {
            wp_buffer_puts(text, reader->variables[i].value);
            path = rest;
            break;
        }
    }
    wp_buffer_append(text, path.at, wp_scan_size(path));
    return wp_profile_add_bytes(reader->parser->profile, text->data, text->size);
}

/* A line of /proc/PID/maps, or the short form "start-limit: path". */
static bool read_mapping(struct reader *reader, struct wp_scan line) {
    struct wp_mapping mapping = {0};
    if (!wp_scan_hex(&line, &mapping.start) || !wp_scan_take(&line, "-") ||
        !wp_scan_hex(&line, &mapping.limit))
        return false;
    if (!wp_scan_take(&line, ":")) {
        struct wp_scan permissions = wp_scan_word(&line);
        if (!wp_scan_hex(&line, &mapping.offset) || !wp_scan_find(wp_scan_word(&line), ":") ||
            wp_scan_done(wp_scan_word(&line)))
            return false;
        if (!wp_scan_find(permissions, "x"))
            return true;
    }
    mapping.file = add_path(reader, wp_scan_trim(line));
    wp_parser_allocated(reader->parser, wp_vec_push(&reader->mappings, mapping));
    return true;
}

static int compare_starts(const void *left, const void *right) {
    const struct wp_mapping *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int compare_address(const void *key, const void *item) {
    const struct wp_mapping *mapping = item;
    uint64_t address = *(const uint64_t *)key;
    return address < mapping->start ? -1 : address >= mapping->limit;
}

static void add_executable(struct reader *reader) {
    struct wp_profile *profile = reader->parser->profile;
    for (size_t i = 0; i < reader->mappings.count; i++) {
        const char *file = wp_profile_string(profile, reader->mappings.items[i].file);
        if (*file && *file != '[' && !strstr(basename(file), ".so")) {
            wp_profile_add_mapping(profile, &reader->mappings.items[i]);
            return;
        }
    }
}

/* Returns how many addresses lie in no mapping. */
static size_t place_locations(struct reader *reader) {
    struct wp_profile *profile = reader->parser->profile;
    size_t homeless = 0;
    for (size_t i = 1; i < profile->locations.count; i++) {
        struct wp_location *location = &profile->locations.items[i];
        const struct wp_mapping *mapping =
            bsearch(&location->address, reader->mappings.items, reader->mappings.count,
                    sizeof *mapping, compare_address);
        if (mapping && mapping->file)
            location->mapping = wp_profile_add_mapping(profile, mapping);
        homeless += !mapping && location->address;
    }
    return homeless;
}

void wp_read_maps(struct wp_parser *parser) {
    struct reader reader = {.parser = parser};
    for (struct wp_scan line; wp_parser_next(parser, &line);)
        if (!read_mapping(&reader, line) && !read_variable(&reader, line) &&
            !wp_is_maps_title(line))
            wp_parser_expected(parser, "a line of the memory map", line);
    if (!reader.mappings.count) {
        wp_parser_reject(parser, EINVAL,
                         "no memory map follows the samples; is the file truncated?");
        return;
    }
    qsort(reader.mappings.items, reader.mappings.count, sizeof(struct wp_mapping), compare_starts);
    add_executable(&reader);
    size_t homeless = place_locations(&reader);
    if (homeless)
        wp_profile_add_comment(parser->profile,
                               WP_COMMENT_WARNING
                               "%zu addresses are outside the file's memory map and cannot be "
                               "named. Unless the program unloads libraries, check that the file "
                               "is whole.",
                               homeless);
    free(reader.mappings.items);
}
