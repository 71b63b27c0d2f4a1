#include "pprof/homonyms.h"

#include <stdlib.h>
#include <string.h>

/* A function, in a binary that has code of it. */
struct definition {
    uint32_t name, function, mapping;
    const char *file, *binary;
};

/* A function's lines may be in a file that its body includes, and then it has no start line. A file
 * with no folder and no lines is from a symbol table. */
static bool is_defined_in_its_file(const struct wp_profile *profile, const struct wp_line *line) {
    const struct wp_function *function = &profile->functions.items[line->function];
    return function->name && function->file &&
           (function->start_line ||
            (!line->line && !strchr(wp_profile_string(profile, function->file), '/')));
}

/* The last `parts` parts of a path, or all of it. */
static const char *tail_of(const char *path, size_t parts) {
    const char *at = path + strlen(path);
    while (at > path && (at[-1] != '/' || --parts))
        at--;
    return at;
}

/* From the end, so that neighbours have the longest tails in common. */
static int compare_backwards(const char *left, const char *right) {
    size_t i = strlen(left), k = strlen(right);
    for (; i && k && left[i - 1] == right[k - 1]; i--, k--) {
    }
    return (i ? left[i - 1] : 0) - (k ? right[k - 1] : 0);
}

static int compare(const void *left, const void *right) {
    const struct definition *a = left, *b = right;
    if (a->name != b->name)
        return a->name < b->name ? -1 : 1;
    if (a->mapping != b->mapping)
        return a->mapping < b->mapping ? -1 : 1;
    return compare_backwards(a->file, b->file);
}

/* Unlike a header, which each unit may reach by another path. */
static bool is_compiled(const char *file) {
    const char *dot = strrchr(tail_of(file, 1), '.');
    return dot && (dot[1] == 'c' || dot[1] == 'C');
}

/* Two programs, or two versions of a library, may be builds of the same code from before and after
 * a function was moved. */
static bool may_be_two_builds(const char *a, const char *b) {
    size_t stem = strcspn(a, ".-");
    return (!strstr(a, ".so") && !strstr(b, ".so")) ||
           (stem == strcspn(b, ".-") && !strncmp(a, b, stem));
}

/* How many parts of their paths tell two definitions apart; 0 if they may be one function. */
static size_t parts_between(const struct definition *a, const struct definition *b) {
    bool are_compiled = is_compiled(a->file) && is_compiled(b->file);
    bool are_named_alike = !strcmp(tail_of(a->file, 1), tail_of(b->file, 1));
    if (a->mapping != b->mapping)
        return are_compiled && !are_named_alike && !may_be_two_builds(a->binary, b->binary);
    if (!are_named_alike || !are_compiled)
        return !are_named_alike;
    for (size_t parts = 1;; parts++) {
        const char *left = tail_of(a->file, parts), *right = tail_of(b->file, parts);
        if (*left == '.' || *right == '.')
            return 0;
        if (strcmp(left, right) != 0)
            return parts;
        if (left == a->file || right == b->file)
            return 0;
    }
}

static void tell_apart(const struct definition *namesakes, size_t count, const char **places) {
    size_t parts = 0;
    for (size_t i = 1; i < count; i++) {
        size_t needed = parts_between(&namesakes[i - 1], &namesakes[i]);
        parts = WP_MAX(parts, needed);
    }
    for (size_t i = 0; parts && i < count; i++)
        places[namesakes[i].function] =
            tail_of(namesakes[i].file, is_compiled(namesakes[i].file) ? parts : 1);
}

const char **wp_homonyms_find(const struct wp_profile *profile) {
    const char **places = calloc(profile->functions.count, sizeof *places);
    uint32_t *last_mappings = calloc(profile->functions.count, sizeof *last_mappings);
    WP_VEC(struct definition) all = {0};
    bool ok = places && last_mappings;
    for (uint32_t id = 1; ok && id < profile->locations.count; id++) {
        uint32_t mapping = profile->locations.items[id].mapping;
        for (size_t i = 0; ok && mapping && i < profile->locations.items[id].line_count; i++) {
            const struct wp_line *line = wp_location_lines(profile, id) + i;
            const struct wp_function *function = &profile->functions.items[line->function];
            if (last_mappings[line->function] == mapping || !is_defined_in_its_file(profile, line))
                continue;
            last_mappings[line->function] = mapping;
            const char *binary = wp_profile_string(profile, profile->mappings.items[mapping].file);
            ok = wp_vec_push(&all, (struct definition){function->name, line->function, mapping,
                                                       wp_profile_string(profile, function->file),
                                                       tail_of(binary, 1)});
        }
    }
    if (ok && all.count)
        qsort(all.items, all.count, sizeof *all.items, compare);
    for (size_t first = 0, end = 0; ok && first < all.count; first = end) {
        while (end < all.count && all.items[end].name == all.items[first].name)
            end++;
        tell_apart(all.items + first, end - first, places);
    }
    free(all.items);
    free(last_mappings);
    if (!ok)
        free(places);
    return ok ? places : NULL;
}
