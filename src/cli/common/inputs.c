#include "cli/common/inputs.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "pprof/vocabulary.h"
#include "reader/formats/heap.h"
#include "reader/formats/input.h"
#include "reader/symbol/symbolizer.h"

static bool has_bare_addresses(const struct wp_profile *profile) {
    for (size_t i = 1; i < profile->locations.count; i++)
        if (profile->locations.items[i].mapping && !profile->locations.items[i].line_count)
            return true;
    return false;
}

/* Without a build id, a file's age is the only sign that it is not the one that ran. */
static void warn_of_newer_files(struct wp_profile *profile, const char *path) {
    struct stat recorded, binary;
    if (!strcmp(path, "-") || stat(path, &recorded) || !S_ISREG(recorded.st_mode))
        return;
    for (size_t i = 1; i < profile->mappings.count; i++) {
        const struct wp_mapping *mapping = &profile->mappings.items[i];
        const char *file = wp_profile_string(profile, mapping->file);
        if (!mapping->build_id && !mapping->has_functions && !stat(file, &binary) &&
            binary.st_mtime > recorded.st_mtime)
            wp_profile_add_comment(profile,
                                   WP_COMMENT_WARNING "%s is newer than the profile, which has no "
                                                      "build ids. If it was rebuilt its names are "
                                                      "wrong: record again.",
                                   file);
    }
}

static int symbolize(struct wp_profile *profile, const char *path, const struct wp_options *options,
                     struct wp_error *error) {
    if (options->symbols == WP_SYMBOLS_NONE)
        return 0;
    warn_of_newer_files(profile, path);
    struct wp_symbolizer *symbolizer =
        wp_symbolizer_new(options->symbols == WP_SYMBOLS_AUTO ? WP_SYMBOLS_FULL : options->symbols,
                          &options->debug_dir);
    int result = symbolizer ? wp_symbolize(symbolizer, profile, 1) : -ENOMEM;
    wp_symbolizer_free(symbolizer);
    return result ? wp_fail(error, ENOMEM, "out of memory") : 0;
}

int wp_inputs_load(const char *path, const struct wp_options *options, struct wp_profile **profile,
                   struct wp_error *error) {
    int result = wp_input_read(path, options, profile, error);
    if (result || !has_bare_addresses(*profile))
        return result;
    result = symbolize(*profile, path, options, error);
    if (!result && wp_profile_find_column(*profile, "inuse_space") >= 0)
        result = wp_heap_drop_allocator_frames(profile, error);
    if (result) {
        wp_profile_free(*profile);
        *profile = NULL;
    }
    return result;
}
