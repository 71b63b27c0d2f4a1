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

static int symbolize(struct wp_inputs *inputs, struct wp_profile *profile, const char *path,
                     struct wp_error *error) {
    const struct wp_options *options = inputs->options;
    if (options->symbols == WP_SYMBOLS_NONE)
        return 0;
    warn_of_newer_files(profile, path);
    if (!inputs->symbolizer)
        inputs->symbolizer = wp_symbolizer_new(
            options->symbols == WP_SYMBOLS_AUTO ? WP_SYMBOLS_FULL : options->symbols,
            &options->debug_dir);
    if (!inputs->symbolizer || wp_symbolize(inputs->symbolizer, profile, 1))
        return wp_fail(error, ENOMEM, "out of memory");
    return 0;
}

int wp_inputs_name(struct wp_inputs *inputs, const char *path, struct wp_profile **profile,
                   struct wp_error *error) {
    if (!has_bare_addresses(*profile))
        return 0;
    int result = symbolize(inputs, *profile, path, error);
    if (!result && wp_profile_find_column(*profile, "inuse_space") >= 0)
        result = wp_heap_drop_allocator_frames(profile, error);
    return result;
}

void wp_inputs_end(struct wp_inputs *inputs) {
    wp_symbolizer_free(inputs->symbolizer);
    inputs->symbolizer = NULL;
}

int wp_inputs_load(const char *path, const struct wp_options *options, struct wp_profile **profile,
                   struct wp_error *error) {
    struct wp_inputs inputs = {.options = options};
    int result = wp_input_read(path, options, profile, error)
                     ?: wp_inputs_name(&inputs, path, profile, error);
    wp_inputs_end(&inputs);
    if (result) {
        wp_profile_free(*profile);
        *profile = NULL;
    }
    return result;
}
