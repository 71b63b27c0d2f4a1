#include "reader/formats/perf_frames.h"

#include <stdlib.h>

#include "pprof/vocabulary.h"
#include "reader/formats/names.h"

/* Takes the last "(file)". The file's name may hold brackets of its own, as in "a (deleted)". */
static bool take_file(struct wp_scan *text, struct wp_scan *file) {
    if (!wp_scan_ends(*text, ")"))
        return false;
    int depth = 0;
    for (const char *at = text->end - 1; at > text->at; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth <= 0 && *at == '(' && wp_scan_is_blank(at[-1])) {
            *file = (struct wp_scan){at + 1, text->end - 1};
            text->end = at;
            return true;
        }
    }
    return false;
}

static struct wp_scan base_name(struct wp_scan file) {
    const char *slash = memrchr(file.at, '/', wp_scan_size(file));
    return (struct wp_scan){slash ? slash + 1 : file.at, file.end};
}

static const char *annotation(struct wp_scan file) {
    struct wp_scan name = base_name(file);
    if (wp_scan_starts(name, "vmlinux") || wp_scan_ends(name, ".ko") ||
        (wp_scan_starts(file, "[") && !wp_scan_is(file, WP_FRAME_UNKNOWN) &&
         !wp_scan_is(file, "[vdso]")))
        return "_[k]";
    if ((wp_scan_starts(file, "/tmp/perf-") && wp_scan_ends(file, ".map")) ||
        (wp_scan_starts(name, "jitted-") && wp_scan_ends(name, ".so")))
        return "_[j]";
    return "";
}

static void put_name(struct wp_buffer *out, struct wp_scan symbol, struct wp_scan file, bool java) {
    if (!wp_scan_done(symbol) && !wp_scan_is(symbol, WP_FRAME_UNKNOWN)) {
        symbol = wp_name_without_arguments(symbol);
        if (java && wp_scan_find(symbol, "/"))
            wp_scan_take(&symbol, "L");
        wp_name_append(out, symbol);
    } else if (wp_scan_is(file, WP_FRAME_UNKNOWN)) {
        wp_buffer_puts(out, WP_FRAME_UNKNOWN);
    } else {
        file = base_name(file);
        wp_buffer_printf(out, "[%.*s]", (int)wp_scan_size(file), file.at);
    }
}

/* A mapping with no addresses, so that views and blocklists know the library. */
static uint32_t add_library(struct wp_profile *profile, struct wp_scan file) {
    if (wp_scan_is(file, WP_FRAME_UNKNOWN) || wp_scan_is(file, "inlined"))
        return 0;
    struct wp_mapping mapping = {.file = wp_profile_add_bytes(profile, file.at, wp_scan_size(file)),
                                 .has_functions = true};
    return wp_profile_add_mapping(profile, &mapping);
}

/* Appends the line's locations to the cache, the outermost first. */
static bool work_out(struct wp_perf_frames *cache, struct wp_parser *parser, struct wp_scan text,
                     bool java, struct wp_perf_meaning *meaning) {
    struct wp_scan file = wp_scan_of(WP_FRAME_UNKNOWN);
    meaning->has_file = take_file(&text, &file);
    meaning->is_inlined = wp_scan_is(file, "inlined");
    if (!meaning->has_file &&
        (wp_scan_find(text, " (/") || wp_scan_find(text, " ([") || wp_scan_ends(text, " (")))
        return false;
    struct wp_profile *profile = parser->profile;
    struct wp_buffer *name = &parser->name;
    uint32_t mapping = add_library(profile, file);
    const char *suffix = parser->annotate ? annotation(file) : "";
    text = wp_name_without_offset(wp_scan_trim(text));
    size_t end = cache->locations.count + WP_MAX_DEPTH;
    do {
        wp_buffer_clear(name);
        put_name(name, wp_name_take_outermost(&text), file, java);
        wp_buffer_puts(name, suffix);
        suffix = "_[i]";
        struct wp_function function = {.name =
                                           wp_profile_add_bytes(profile, name->data, name->size)};
        struct wp_line line = {.function = wp_profile_add_function(profile, &function)};
        uint32_t location = wp_profile_add_location(profile, mapping, 0, &line, 1);
        wp_parser_allocated(parser, wp_vec_push(&cache->locations, location));
    } while (!wp_scan_done(text) && cache->locations.count <= end && !parser->result);
    return true;
}

bool wp_perf_frames_push(struct wp_perf_frames *cache, struct wp_parser *parser,
                         struct wp_scan line, bool java) {
    uint64_t address;
    if (!wp_scan_hex(&line, &address) || wp_scan_done(line) || !wp_scan_is_blank(*line.at))
        return false;
    if (!cache->texts && !wp_parser_allocated(parser, (cache->texts = wp_profile_new())))
        return true;
    size_t key = 2 * (size_t)wp_profile_add_bytes(cache->texts, line.at, wp_scan_size(line)) + java;
    if (key >= cache->meanings.count || cache->texts->failed) {
        bool room = !cache->texts->failed && wp_vec_extend_to(&cache->meanings, key + 1);
        if (!wp_parser_allocated(parser, room))
            return true;
    }
    struct wp_perf_meaning *meaning = &cache->meanings.items[key];
    if (!meaning->count) {
        meaning->first = (uint32_t)cache->locations.count;
        if (!work_out(cache, parser, line, java, meaning))
            return false;
        meaning->count = (uint32_t)cache->locations.count - meaning->first;
    }
    cache->lacks_file = !meaning->has_file;
    cache->has_seen_file |= meaning->has_file && !meaning->is_inlined;
    for (uint32_t i = meaning->count; i--;)
        wp_parser_push(parser, cache->locations.items[meaning->first + i]);
    return true;
}

/* "app.c:5", or where there are no lines "libc.so.6[29d90]" or "??:0". */
bool wp_perf_frames_take_source(struct wp_perf_frames *cache, struct wp_parser *parser,
                                struct wp_scan line) {
    struct wp_scan file = wp_scan_trim(line);
    bool is_inlined = wp_scan_take_last(&file, " (inlined)");
    file.end = wp_scan_find(file, " (discriminator ") ?: file.end;
    bool is_address = wp_scan_take_last(&file, "]");
    const char *mark = memrchr(file.at, is_address ? '[' : ':', wp_scan_size(file));
    struct wp_scan place = {mark ? mark + 1 : file.end, file.end};
    int64_t number = 0;
    uint64_t address;
    bool is_place = is_address ? wp_scan_hex(&place, &address)
                               : wp_scan_decimal(&place, &number) || wp_scan_take(&place, "?");
    if (!is_place || !wp_scan_done(place))
        return false;
    cache->lacks_file &= !is_inlined;
    if (!number || number > INT32_MAX || !parser->frames.count || parser->result)
        return true;
    struct wp_profile *profile = parser->profile;
    uint32_t *frame = &parser->frames.items[parser->frames.count - 1];
    struct wp_function function =
        profile->functions.items[wp_location_lines(profile, *frame)->function];
    function.file = wp_parser_string(parser, (struct wp_scan){file.at, mark});
    struct wp_line source = {.function = wp_profile_add_function(profile, &function),
                             .line = (int32_t)number};
    *frame =
        wp_profile_add_location(profile, profile->locations.items[*frame].mapping, 0, &source, 1);
    wp_parser_allocated(parser, true);
    return true;
}

void wp_perf_frames_free(struct wp_perf_frames *cache) {
    wp_profile_free(cache->texts);
    free(cache->meanings.items);
    free(cache->locations.items);
}
