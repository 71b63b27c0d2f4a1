#include "reader/symbol/fixture.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define LOAD_BIAS UINT64_C(0x7f1200000000)

static WP_VEC(char *) texts;
static WP_VEC(struct wp_profile *) profiles;
static WP_VEC(struct wp_symbolizer *) symbolizers;

void leave_fixture(void) {
    while (texts.count)
        free(texts.items[--texts.count]);
    while (profiles.count)
        wp_profile_free(profiles.items[--profiles.count]);
    while (symbolizers.count)
        wp_symbolizer_free(symbolizers.items[--symbolizers.count]);
    leave_scratch();
}

void need_libdw(void) {
#ifndef HAVE_LIBDW
    cr_skip_test("built without libdw");
#endif
}

const char *text_of(const char *format, ...) {
    char *text;
    va_list args;
    va_start(args, format);
    cr_assert(vasprintf(&text, format, args) >= 0 && wp_vec_push(&texts, text));
    va_end(args);
    return text;
}

struct wp_symbolizer *new_symbolizer(enum wp_symbols detail, const char *folder) {
    struct wp_list folders = {0};
    if (folder)
        folders.size = (size_t)snprintf(folders.bytes, sizeof folders.bytes, "%s", folder) + 1;
    struct wp_symbolizer *symbolizer = wp_symbolizer_new(detail, &folders);
    cr_assert(symbolizer && wp_vec_push(&symbolizers, symbolizer));
    return symbolizer;
}

static uint64_t address_in(struct outcome outcome) {
    uint64_t address = strtoull(outcome.out, NULL, 16);
    cr_assert(address, "no address in \"%s\"\n%s", outcome.out, outcome.err);
    return address;
}

uint64_t address_of(const char *file, const char *symbol) {
    return address_in(shell("nm %s | grep -E ' %s$'", file, symbol));
}

uint64_t address_of_call(const char *file, const char *caller, const char *callee) {
    return address_in(shell("objdump --disassemble=%s %s | grep '<%s[@>]'", caller, file, callee));
}

const char *build_id_of(const char *file) {
    return shell_ok("readelf -n %s | awk '/Build ID/ { printf \"%%s\", $3; exit }'", file).out;
}

static struct wp_profile *profile_with(const char *file, const char *id,
                                       struct wp_mapping mapping) {
    struct wp_profile *profile = wp_profile_new();
    cr_assert(profile && wp_vec_push(&profiles, profile));
    mapping.file = wp_profile_add_string(profile, file);
    mapping.build_id = wp_profile_add_string(profile, id);
    wp_profile_add_mapping(profile, &mapping);
    return profile;
}

struct wp_profile *flat_profile(const char *file) {
    return profile_with(file, "", (struct wp_mapping){LOAD_BIAS, UINT64_MAX, .offset = 0});
}

struct wp_profile *profile_of(const char *file) {
    char *at = shell_ok("readelf -lW %s | awk '/LOAD.* R E/ { print $2, $3, $6 }'", file).out;
    uint64_t offset = strtoull(at, &at, 16), start = strtoull(at, &at, 16);
    uint64_t end = start + strtoull(at, &at, 16), mask = 4095;
    return profile_with(file, build_id_of(file),
                        (struct wp_mapping){.start = LOAD_BIAS + (start & ~mask),
                                            .limit = LOAD_BIAS + ((end + mask) & ~mask),
                                            .offset = offset & ~mask});
}

uint32_t add_address(struct wp_profile *profile, uint64_t address) {
    return wp_profile_add_location(profile, 1, LOAD_BIAS + address, NULL, 0);
}

const char *frames_of(const struct wp_profile *profile, uint32_t location) {
    const char *text = "";
    for (uint32_t i = 0; i < profile->locations.items[location].line_count; i++) {
        const struct wp_line *line = &wp_location_lines(profile, location)[i];
        const struct wp_function *function = &profile->functions.items[line->function];
        text = text_of("%s%s%s", text, i ? " < " : "", wp_profile_string(profile, function->name));
        if (function->file && line->line)
            text = text_of("%s %s:%d", text, basename(wp_profile_string(profile, function->file)),
                           line->line);
    }
    return text;
}

const char *ask(struct wp_symbolizer *symbolizer, struct wp_profile *profile, uint64_t address) {
    uint32_t location = add_address(profile, address);
    cr_assert(!wp_symbolize(symbolizer, profile, location));
    return frames_of(profile, location);
}

const char *ask_file(enum wp_symbols detail, const char *file, uint64_t address) {
    return ask(new_symbolizer(detail, NULL), profile_of(file), address);
}

static long marked_line(const char *mark) {
    return strtol(shell_ok("grep -n 'mark: %s' " SAMPLE ".c", mark).out, NULL, 10);
}

const char *frames_at_printf(void) {
    return text_of("innermost sample.c:%ld < middle sample.c:%ld < file_local sample.c:%ld",
                   marked_line("innermost"), marked_line("middle"), marked_line("file_local"));
}
