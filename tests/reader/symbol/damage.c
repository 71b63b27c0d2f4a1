/* Damaged files and failing allocations must end in an answer or an error, never in a crash. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "reader/symbol/demangle.h"
#include "reader/symbol/fixture.h"

TestSuite(damage, .init = enter_scratch, .fini = leave_fixture);

static uint64_t next_random(void) {
    static uint64_t counter;
    return wp_hash_word(wp_hash_word(1, ++counter), 0);
}

/* Most of a file is code and padding, so aim at its headers and at one section at a time. */
static size_t pick_offset(const struct wp_buffer *file) {
    const ElfW(Ehdr) *header = (const void *)file->data;
    const ElfW(Shdr) *sections = (const void *)(file->data + header->e_shoff);
    const ElfW(Shdr) *section = &sections[next_random() % header->e_shnum];
    switch (next_random() % 8) {
    case 0:
        return next_random() % (header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)));
    case 1:
    case 2:
        return header->e_shoff + next_random() % (header->e_shnum * sizeof *section);
    default:
        return section->sh_offset + next_random() % (section->sh_size + 1);
    }
}

static void write_damaged(int fd, const struct wp_buffer *file) {
    cr_assert(pwrite(fd, file->data, file->size, 0) == (ssize_t)file->size);
    for (uint64_t edits = 1 + next_random() % 12; edits--;) {
        uint64_t values[] = {0, UINT64_MAX, next_random(), next_random() % 64, file->size - 1};
        size_t offset = pick_offset(file), size = (size_t)1 << next_random() % 4;
        cr_assert(pwrite(fd, &values[next_random() % WP_COUNT(values)], size, (off_t)offset) > 0);
    }
    cr_assert(
        !ftruncate(fd, (off_t)(next_random() % 32 ? file->size : next_random() % file->size)));
}

/* Symbolizes all of the sample's code, and says whether file_local was found. */
static int symbolize_all(enum wp_symbols detail, const struct wp_mapping *code, uint64_t variable,
                         bool *found) {
    struct wp_symbolizer *symbolizer = wp_symbolizer_new(detail, NULL);
    struct wp_profile *profile = wp_profile_new();
    struct wp_buffer name = {0};
    int result = -ENOMEM;
    if (symbolizer && profile) {
        struct wp_mapping mapping = {code->start, code->limit, code->offset,
                                     .file = wp_profile_add_string(profile, "app")};
        uint32_t id = wp_profile_add_mapping(profile, &mapping);
        for (uint64_t at = 0; at < 4096; at += 7)
            wp_profile_add_location(profile, id, code->start + at, NULL, 0);
        result = wp_symbolize(symbolizer, profile, 0);
        wp_symbolizer_name_data(symbolizer, "app", "", variable, &name);
        *found = wp_profile_find_string(profile, "file_local");
    }
    wp_buffer_free(&name);
    wp_profile_free(profile);
    wp_symbolizer_free(symbolizer);
    return result;
}

static void fuzz(enum wp_symbols detail, int rounds) {
    const struct wp_mapping *code = &profile_of("app")->mappings.items[1];
    struct wp_buffer file = {0};
    cr_assert(!wp_file_read("app", SIZE_MAX, &file, NULL));
    int fd = open("app", O_WRONLY), named = 0;
    for (int round = 0; round < rounds; round++) {
        bool found = false;
        write_damaged(fd, &file);
        int result = symbolize_all(detail, code, next_random() % 0x5000, &found);
        cr_assert(!result, "round %d: %d", round, result);
        named += found;
    }
    cr_assert(named > rounds / 4 && named < rounds, "%d of %d were named", named, rounds);
    close(fd);
    wp_buffer_free(&file);
}

Test(damage, symbol_tables) {
    shell_ok(BUILD_SAMPLE " -g0 -o app");
    fuzz(WP_SYMBOLS_NAMES, 3000);
}

Test(damage, dwarf) {
    need_libdw();
    shell_ok(BUILD_SAMPLE " -o app");
    fuzz(WP_SYMBOLS_FULL, 2000);
}

Test(damage, names_spelled_from_dwarf) {
    need_libdw();
    shell_ok(
        "cc -O2 -g -xc++ -include stdlib.h - -o app <<E\n"
        "extern \"C\" int file_local(int n) { auto twice = [](const int &m) { return rand() * m; };"
        "return twice(n) + [n] { return rand() + n; }(); } int main() {}\nE");
    fuzz(WP_SYMBOLS_FULL, 500);
}

Test(damage, links_and_packed_symbols) {
    need_program("xz");
    shell_ok(BUILD_SAMPLE " -g0 -Wl,--build-id=none -o full && xz -k full && strip full -o app &&"
                          "printf 'full\\0abcd' > link && objcopy --add-gnu-debuglink=full "
                          "--add-section .gnu_debugdata=full.xz --add-section .debug_info=link "
                          "--add-section .gnu_debugaltlink=link app && echo >> full");
    fuzz(WP_SYMBOLS_FULL, 1000);
}

Test(damage, symbols) {
    static const char *const seeds[] = {
        "_ZZN4shop6BasketIiE5totalB5cxx11EiENKUlRKiE_clES3_.isra.0",
        "_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h0123456789abcdefE",
        "_RINvNtCs1234_4core3ptr13drop_in_placeINtNtCs56_5alloc3vec3VecTjRShEEEB4_"};
    static const char alphabet[] = "_0123456789BEIKNRSTZu$.@";
    for (int round = 0; round < 50000; round++) {
        char symbol[128];
        size_t length = (size_t)snprintf(symbol, sizeof symbol, "%s", seeds[round % 3]);
        for (uint64_t edits = 1 + next_random() % 3; edits--;)
            symbol[2 + next_random() % (length - 2)] = alphabet[next_random() % sizeof alphabet];
        struct wp_buffer name = {0};
        wp_demangle(symbol, &name);
        cr_assert(name.data && strlen(name.data) == name.size && name.size < 4200, "%s", symbol);
        wp_buffer_free(&name);
    }
}

/* The linker sends our own allocations here, but not those of shared libraries. */
static long allocations_left = -1;

#define FAILING(function, parameters, ...)                                                         \
    void *__real_##function parameters, *__wrap_##function parameters;                             \
    void *__wrap_##function parameters {                                                           \
        return allocations_left-- ? __real_##function(__VA_ARGS__) : NULL;                         \
    }
FAILING(malloc, (size_t size), size)
FAILING(calloc, (size_t count, size_t size), count, size)
FAILING(realloc, (void *old, size_t size), old, size)

Test(damage, each_allocation_may_fail) {
    shell_ok(BUILD_SAMPLE " -o app && objcopy --only-keep-debug app app.debug && strip app &&"
                          "objcopy --add-gnu-debuglink=app.debug app");
    const struct wp_mapping *code = &profile_of("app")->mappings.items[1];
    int failures = 0;
    for (long nth = 0, left = -1; left < 0; nth++) {
        bool found = false;
        allocations_left = nth;
        int result = symbolize_all(WP_SYMBOLS_FULL, code, 0, &found);
        left = allocations_left;
        allocations_left = -1;
        cr_assert(result == -ENOMEM || (!result && found), "allocation %ld: %d", nth, result);
        failures += result == -ENOMEM;
    }
    cr_assert(failures > 20, "%d", failures);
}
