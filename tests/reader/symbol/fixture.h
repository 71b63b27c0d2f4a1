/* Builds sample programs, and asks the symbolizer about them. What fails, fails the test. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "reader/symbol/symbolizer.h"
#include "support/profiles.h"
#include "support/shell.h"

#define SAMPLE "\"$SOURCE\"/tests/reader/symbol/programs/sample"
#define BUILD_SAMPLE "cc -O2 -g -U_FORTIFY_SOURCE -Wl,--build-id " SAMPLE ".c"

/* A suite's .fini: frees what these functions returned, and leaves the scratch folder. */
void leave_fixture(void);

/* `folder` is a debug_dir, or NULL. */
struct wp_symbolizer *new_symbolizer(enum wp_symbols detail, const char *folder);

/* According to nm, objdump and readelf. */
uint64_t address_of(const char *file, const char *symbol);
uint64_t address_of_call(const char *file, const char *caller, const char *callee);
const char *build_id_of(const char *file);

/* A profile with a mapping of the file's code, as it is now, and no locations. */
struct wp_profile *profile_of(const char *file);
/* A profile whose mapping has these addresses at these offsets, for files that are not ELF. */
struct wp_profile *flat_profile(const char *file);
/* Adds a location for a link-time address. */
uint32_t add_address(struct wp_profile *profile, uint64_t address);

/* A location's frames, the innermost first: "inner file.c:3 < outer file.c:9". */
const char *frames_of(const struct wp_profile *profile, uint32_t location);

/* Adds the address, symbolizes it and returns its frames. */
const char *ask(struct wp_symbolizer *symbolizer, struct wp_profile *profile, uint64_t address);
/* The same with a new symbolizer and profile. */
const char *ask_file(enum wp_symbols detail, const char *file, uint64_t address);

/* What `full` must say of sample.c's call to printf. */
const char *frames_at_printf(void);

const char *text_of(const char *format, ...) WP_PRINTF(1);

/* Criterion's own evaluates its arguments twice. */
#define assert_text(actual, expected)                                                              \
    do {                                                                                           \
        const char *got = (actual), *wanted = (expected);                                          \
        cr_assert(!strcmp(got, wanted), "got \"%s\", not \"%s\"", got, wanted);                    \
    } while (0)

/* Skips the test in a build without libdw. */
void need_libdw(void);
