/* Damages a file of each format, in seeded ways. It finds most under the sanitizers. */
#include <string.h>

#include "pprof/codec.h"
#include "reader/formats/fuzz_target.h"
#include "reader/formats/reading.h"

enum { ROUNDS = 3000 };

TestSuite(fuzz, .fini = forget_all);

static size_t below(size_t limit) {
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % limit;
}

static void damage(struct wp_buffer *file) {
    static const char *const pieces[] = {"\n",
                                         " ",
                                         ";",
                                         "(",
                                         ")",
                                         "[",
                                         "]: ",
                                         "@",
                                         ":",
                                         "`",
                                         "->",
                                         "0x",
                                         "\t",
                                         ",",
                                         "$u",
                                         "\xff",
                                         "99999999999999999999"};
    size_t at = below(file->size), from = below(file->size);
    size_t length = below(WP_MIN(file->size - WP_MAX(at, from), (size_t)40)) + 1;
    const char *piece = pieces[below(WP_COUNT(pieces))];
    switch (below(4)) {
    case 0:
        file->data[at] = (char)below(256);
        break;
    case 1:
        memmove(file->data + at, file->data + from, length);
        break;
    case 2:
        memmove(file->data + at, file->data + at + length - 1, file->size - at - length + 1);
        file->size -= length - 1;
        break;
    default:
        wp_buffer_puts(file, piece);
        length = strlen(piece);
        memmove(file->data + at + length, file->data + at, file->size - at - length);
        memcpy(file->data + at, piece, length);
    }
}

/* From a block of the exact size, so that reading past its end is caught. */
static void try_bytes(const void *bytes, size_t size) {
    uint8_t *exact = malloc(size);
    cr_assert(exact);
    LLVMFuzzerTestOneInput(memcpy(exact, bytes, size), size);
    free(exact);
}

static void fuzz(const void *bytes, size_t size) {
    size_t before = fuzz_accepted;
    for (size_t length = 1; length <= size; length++)
        try_bytes(bytes, length);
    struct wp_buffer file = {0};
    for (int round = 0; round < ROUNDS; round++) {
        wp_buffer_clear(&file);
        wp_buffer_append(&file, bytes, size);
        for (size_t hits = below(3) + 1; hits--;)
            damage(&file);
        try_bytes(file.data, file.size);
    }
    wp_buffer_free(&file);
    cr_assert(fuzz_accepted > before && fuzz_accepted < before + ROUNDS + size,
              "the damage should leave some inputs valid and others not");
}

Test(fuzz, text) {
    for (const char *const *name = sample_names; *name; name++)
        fuzz(sample(*name), strlen(sample(*name)));
}

Test(fuzz, gperftools_cpu) {
    struct wp_buffer file = {0};
    write_gperftools_cpu(&file, 8, false);
    fuzz(file.data, file.size);
    wp_buffer_free(&file);
}

Test(fuzz, pprof) {
    for (int i = 0; i < 3; i++) {
        struct wp_buffer file = {0};
        const char *text = sample(i ? "perf.txt" : "jemalloc.heap");
        cr_assert(!wp_profile_encode(parsed(text), i == 2, &file, NULL));
        fuzz(file.data, file.size);
        wp_buffer_free(&file);
    }
}
