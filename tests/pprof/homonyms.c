/* Which functions of one name are told apart, and by what. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "pprof/homonyms.h"

struct sighting {
    const char *binary, *file;
    int32_t start_line;
    const char *place; /* the right answer */
};

static uint32_t add(struct wp_profile *profile, const struct sighting *seen) {
    struct wp_function function = {.name = wp_profile_add_string(profile, "helper"),
                                   .file = wp_profile_add_string(profile, seen->file),
                                   .start_line = seen->start_line};
    struct wp_mapping mapping = {.file = wp_profile_add_string(profile, seen->binary)};
    struct wp_line line = {wp_profile_add_function(profile, &function), 9, 0};
    wp_profile_add_location(profile, wp_profile_add_mapping(profile, &mapping), 1, &line, 1);
    return line.function;
}

Test(homonyms, only_different_functions_get_a_place) {
    static const struct sighting pairs[][2] = {
        {{"app", "/s/a.c", 3, "a.c"}, {"app", "/s/b.c", 3, "b.c"}},
        {{"app", "/s/net/util.c", 3, "net/util.c"}, {"app", "/s/db/util.c", 3, "db/util.c"}},
        {{"liba.so", "/s/a.c", 3, "a.c"}, {"libb.so", "/s/b.c", 3, "b.c"}},
        /* One file by two paths, and a body that includes a file. */
        {{"app", "/s/a/../x.h", 3, ""}, {"app", "/s/include/x.h", 3, ""}},
        {{"app", "/s/a/../x.c", 3, ""}, {"app", "/s/x.c", 3, ""}},
        {{"app", "/s/eval.c", 3, ""}, {"app", "/s/cases.h", 0, ""}},
        /* Two builds, between which it has moved. */
        {{"old", "/s/a.c", 3, ""}, {"new", "/s/b.c", 3, ""}},
        {{"libx.so.1", "/s/a.c", 3, ""}, {"libx.so.2", "/s/b.c", 3, ""}},
        {{"/1/liba.so", "/1/a.c", 3, ""}, {"/2/libb.so", "/2/a.c", 4, ""}},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        struct wp_profile *profile = wp_profile_new();
        uint32_t functions[] = {add(profile, &pairs[i][0]), add(profile, &pairs[i][1])};
        const char **places = wp_homonyms_find(profile);
        for (size_t k = 0; k < 2; k++)
            cr_expect_str_eq(places[functions[k]] ?: "", pairs[i][k].place, "pair %zu", i);
        free(places);
        wp_profile_free(profile);
    }
}
