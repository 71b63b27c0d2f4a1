#include "reader/analysis/stacks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "pprof/homonyms.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/names.h"
#include "reader/analysis/wrappers.h"
#include "reader/text/text.h"

/* "libz.so.1+0x1a2b0", a bare address, "[unknown]", or perf's "[libz.so.1]". */
static bool is_unnamed(const char *name, const char *library) {
    size_t length = strlen(library);
    if (length && *name == '[' && !strncmp(name + 1, library, length) && name[1 + length] == ']')
        return true;
    const char *offset = strrchr(name, '+');
    offset = offset ? offset + 1 : name;
    return !strcmp(name, WP_FRAME_UNKNOWN) ||
           (!strncmp(offset, "0x", 2) && !offset[2 + strspn(offset + 2, "0123456789abcdef")]);
}

uint32_t wp_stacks_add_name(struct wp_stacks *stacks, const char *text, const char *library) {
    size_t length = stacks->stable_names ? wp_name_stable_length(text) : strlen(text);
    uint32_t name = wp_profile_add_bytes(stacks->texts, text, length);
    if (name == stacks->names.count) {
        text = wp_profile_string(stacks->texts, name);
        struct wp_name fresh = {.text = text,
                                .plain = text,
                                .library = library,
                                .unnamed = is_unnamed(text, library),
                                .is_group = !*library && wp_wildcard_matches("[*: *]", text)};
        stacks->failed |= !wp_vec_push(&stacks->names, fresh);
    }
    stacks->failed |= stacks->texts->failed;
    return name;
}

static uint32_t find_site(const struct wp_stacks *stacks, struct wp_site site, uint64_t hash) {
    struct wp_index_search search = wp_index_search(&stacks->site_index, hash);
    for (uint32_t id; (id = wp_index_next(&search));)
        if (!memcmp(&stacks->sites.items[id], &site, sizeof site))
            return id;
    return 0;
}

uint32_t wp_stacks_find_site(const struct wp_stacks *stacks, struct wp_site site) {
    return find_site(stacks, site, wp_hash_bytes(0, &site, sizeof site));
}

static uint32_t add_site(struct wp_stacks *stacks, struct wp_site site) {
    uint64_t hash = wp_hash_bytes(0, &site, sizeof site);
    uint32_t id = find_site(stacks, site, hash);
    if (id)
        return id;
    id = (uint32_t)stacks->sites.count;
    stacks->failed |=
        !wp_vec_push(&stacks->sites, site) || !wp_index_add(&stacks->site_index, hash, id);
    return id;
}

static uint32_t name_address(struct wp_stacks *stacks, const struct wp_location *location,
                             const char *library) {
    const struct wp_mapping *mapping = &stacks->profile->mappings.items[location->mapping];
    char text[320] = WP_FRAME_UNKNOWN;
    if (*library && location->address >= mapping->start)
        snprintf(text, sizeof text, "%.255s+0x%" PRIx64, library,
                 location->address - mapping->start + mapping->offset);
    else if (location->address)
        snprintf(text, sizeof text, "0x%" PRIx64, location->address);
    return wp_stacks_add_name(stacks, text, library);
}

/* `place` is from wp_homonyms_find. */
static uint32_t name_function(struct wp_stacks *stacks, const char *text, const char *place,
                              const char *library) {
    uint32_t name = wp_stacks_add_name(stacks, text, library);
    if (!place || stacks->failed)
        return name;
    const char *plain = stacks->names.items[name].text;
    struct wp_buffer placed = {0};
    wp_buffer_printf(&placed, "%s (%s)", plain, place);
    stacks->failed |= placed.failed;
    name = placed.failed ? name : wp_stacks_add_name(stacks, placed.data, library);
    if (!stacks->failed)
        stacks->names.items[name].plain = plain;
    wp_buffer_free(&placed);
    return name;
}

static void note_origin(struct wp_name *name, const struct wp_function *function, uint32_t binary) {
    name->binary = name->binary ?: binary;
    if (!name->start_line) {
        name->file = function->file;
        name->start_line = function->start_line;
    }
}

/* `names` remembers the name of each function of the profile. */
static void add_location(struct wp_stacks *stacks, uint32_t id, uint32_t *names,
                         const char **places) {
    const struct wp_profile *profile = stacks->profile;
    const struct wp_location *location = &profile->locations.items[id];
    uint32_t binary = profile->mappings.items[location->mapping].file;
    const char *library = wp_base_name(wp_profile_string(profile, binary));
    const struct wp_line no_line = {0};
    for (size_t i = 0; i < WP_MAX(location->line_count, 1u); i++) {
        const struct wp_line *line =
            location->line_count ? wp_location_lines(profile, id) + i : &no_line;
        const struct wp_function *function = &profile->functions.items[line->function];
        uint32_t string = function->name ? function->name : function->system_name;
        if (string && !names[line->function])
            names[line->function] = name_function(stacks, wp_profile_string(profile, string),
                                                  places[line->function], library);
        uint32_t name = string ? names[line->function] : name_address(stacks, location, library);
        if (!stacks->failed)
            note_origin(&stacks->names.items[name], function, binary);
        uint32_t site = add_site(stacks, (struct wp_site){name, function->file, line->line,
                                                          i + 1 < location->line_count});
        stacks->failed |= !wp_vec_push(&stacks->location_sites, site);
    }
    stacks->first_site[id + 1] = (uint32_t)stacks->location_sites.count;
}

static void mark_own_wrappers(struct wp_stacks *stacks) {
    const struct wp_profile *profile = stacks->profile;
    for (size_t i = 0; i < profile->comments.count && !stacks->failed; i++) {
        const char *text =
            wp_wrapper_named_by(wp_profile_string(profile, profile->comments.items[i]));
        uint32_t name = text ? wp_stacks_add_name(stacks, text, "") : 0;
        if (name && !stacks->failed)
            stacks->has_own_wrappers = stacks->names.items[name].is_own_wrapper = true;
    }
    /* A function may have namesakes here that it had not where it was listed. */
    for (size_t i = 1; stacks->has_own_wrappers && i < stacks->names.count; i++) {
        struct wp_name *name = &stacks->names.items[i];
        if (name->plain != name->text)
            name->is_own_wrapper |=
                stacks->names.items[wp_profile_find_string(stacks->texts, name->plain)]
                    .is_own_wrapper;
    }
}

bool wp_stacks_begin(struct wp_stacks *stacks, const struct wp_profile *profile,
                     bool stable_names) {
    *stacks = (struct wp_stacks){
        .profile = profile, .texts = wp_profile_new(), .stable_names = stable_names};
    stacks->failed =
        !stacks->texts ||
        !wp_vec_push(&stacks->names, (struct wp_name){.text = "", .plain = "", .library = ""}) ||
        !wp_vec_extend_to(&stacks->sites, 1);
    stacks->stack = wp_stacks_calloc(stacks, WP_STACK_MAX, sizeof *stacks->stack);
    stacks->first_site = wp_stacks_calloc(stacks, profile->locations.count + 1, sizeof(uint32_t));
    uint32_t *names = wp_stacks_calloc(stacks, profile->functions.count, sizeof *names);
    const char **places = wp_homonyms_find(profile);
    stacks->failed |= !places;
    if (!stacks->failed) {
        stacks->unknown_site = add_site(
            stacks, (struct wp_site){.name = wp_stacks_add_name(stacks, WP_FRAME_UNKNOWN, "")});
        stacks->truncated_site = add_site(
            stacks, (struct wp_site){.name = wp_stacks_add_name(stacks, WP_FRAME_TRUNCATED, "")});
    }
    for (uint32_t id = 0; id < profile->locations.count && !stacks->failed; id++)
        add_location(stacks, id, names, places);
    mark_own_wrappers(stacks);
    free(places);
    free(names);
    return !stacks->failed;
}

int wp_stacks_end(struct wp_stacks *stacks, const struct wp_buffer *out, struct wp_error *error) {
    bool failed = stacks->failed || (out && out->failed);
    free(stacks->names.items);
    free(stacks->sites.items);
    free(stacks->stack);
    free(stacks->first_site);
    free(stacks->location_sites.items);
    wp_index_free(&stacks->site_index);
    wp_profile_free(stacks->texts);
    *stacks = (struct wp_stacks){0};
    return failed ? wp_fail(error, ENOMEM, "out of memory while making the view") : 0;
}

void *wp_stacks_calloc(struct wp_stacks *stacks, size_t count, size_t size) {
    void *items = calloc(count + 1, size);
    stacks->failed |= !items;
    return items;
}

size_t wp_stacks_load(struct wp_stacks *stacks, size_t sample) {
    const uint32_t *frames = wp_sample_frames(stacks->profile, sample);
    const uint32_t *first = stacks->first_site, *sites = stacks->location_sites.items;
    uint32_t *stack = stacks->stack;
    size_t depth = 0, frame_count = stacks->profile->samples.items[sample].depth;
    for (size_t i = 0; i < frame_count; i++) {
        for (uint32_t at = first[frames[i]], end = first[frames[i] + 1]; at < end; at++) {
            if (depth == WP_STACK_MAX) {
                stack[depth - 1] = stacks->truncated_site;
                return depth;
            }
            stack[depth++] = sites[at];
        }
    }
    if (!depth)
        stack[depth++] = stacks->unknown_site;
    return depth;
}

unsigned wp_site_traits(struct wp_stacks *stacks, uint32_t site) {
    struct wp_name *name = &stacks->names.items[stacks->sites.items[site].name];
    if (!name->traits_known) {
        name->traits = (uint8_t)(wp_traits_of(name->plain) | wp_traits_of_library(name->library));
        name->traits_known = true;
    }
    const struct wp_site *place = &stacks->sites.items[site];
    return name->traits |
           (place->inlined ? wp_traits_of_inlined(wp_profile_string(stacks->profile, place->file))
                           : 0);
}

/* Goes on past the wrappers from `skip`. Gives 0 if no function is left. */
static size_t skip_from(struct wp_stacks *stacks, size_t skip, size_t depth, unsigned wrapper) {
    while (wrapper && skip < depth && (wp_site_traits(stacks, stacks->stack[skip]) & wrapper))
        skip++;
    /* "[truncated]" and its like would say less than the wrapper does. */
    return skip == depth || wp_site_name(stacks, stacks->stack[skip])->text[0] == '[' ? 0 : skip;
}

size_t wp_stacks_skip(struct wp_stacks *stacks, size_t depth, unsigned wrapper) {
    size_t own = stacks->has_own_wrappers ? depth : 0;
    while (own && !wp_site_name(stacks, stacks->stack[own - 1])->is_own_wrapper)
        own--;
    return (own ? skip_from(stacks, own, depth, wrapper) : 0)
               ?: skip_from(stacks, 0, depth, wrapper);
}

struct wp_phrase wp_site_place(const struct wp_stacks *stacks, uint32_t id) {
    const struct wp_site *site = &stacks->sites.items[id];
    const struct wp_name *name = wp_site_name(stacks, id);
    const char *file = wp_base_name(wp_profile_string(stacks->profile, site->file));
    struct wp_phrase place;
    if (*file && site->line > 0)
        snprintf(place.text, sizeof place.text, "%.100s:%d", file, site->line);
    else
        snprintf(place.text, sizeof place.text, "%.100s",
                 *file           ? file
                 : name->unnamed ? ""
                                 : name->library);
    return place;
}
