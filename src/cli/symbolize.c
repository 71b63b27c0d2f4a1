/* wickprof symbolize: adds the names and lines that were not at hand when a profile was made. */
#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/output_file.h"
#include "cli/common/command.h"
#include "cli/common/inputs.h"
#include "cli/common/viewing.h"
#include "reader/formats/input.h"
#include "reader/output/formats.h"

static int check_options(const struct wp_options *options, struct wp_error *error) {
    if (options->symbols == WP_SYMBOLS_NONE)
        return wp_fail(error, EINVAL, "--symbols none leaves nothing to do; choose names or full");
    if (!options->output.size)
        return wp_fail(error, EINVAL, "say where to write with -o FILE, which may be the input");
    const struct wp_format *format = NULL;
    WP_LIST_EACH (path, &options->output) {
        int result = wp_format_of(path, options, &format, error);
        if (result || (result = wp_file_check_writable(path, error)))
            return result;
    }
    return 0;
}

/* The files that were read, but have no symbols for some of their code. */
static void list_missing(const struct wp_profile *profile) {
    bool *is_listed = calloc(profile->mappings.count, sizeof *is_listed);
    for (uint32_t i = 1; is_listed && i < profile->locations.count; i++) {
        const struct wp_location *location = &profile->locations.items[i];
        const struct wp_mapping *mapping = &profile->mappings.items[location->mapping];
        const char *file = wp_profile_string(profile, mapping->file);
        if (!location->line_count || !mapping->build_id || !mapping->has_functions ||
            *file == '[' || is_listed[location->mapping] ||
            profile->functions.items[wp_location_lines(profile, i)->function].system_name)
            continue;
        is_listed[location->mapping] = true;
        wp_log(WP_LOG_INFO, "%s needs the debug file with build id %s", file,
               wp_profile_string(profile, mapping->build_id));
    }
    free(is_listed);
}

static void summarize(const struct wp_profile *profile) {
    list_missing(profile);
    size_t addresses = 0, named = 0, with_lines = 0;
    for (uint32_t i = 1; i < profile->locations.count; i++) {
        const struct wp_line *line = wp_location_lines(profile, i);
        if (!profile->locations.items[i].mapping)
            continue;
        addresses++;
        if (profile->locations.items[i].line_count) {
            named += profile->functions.items[line->function].system_name != 0;
            with_lines += line->line != 0;
        }
    }
    wp_log(WP_LOG_INFO, "of %zu addresses, %zu have names and %zu have lines", addresses, named,
           with_lines);
}

static int write_output(const struct wp_profile *profile, const char *path, const char *input,
                        const struct wp_options *options, struct wp_error *error) {
    struct wp_file_terms terms = {.moves_aside = wp_file_is_input(path, input)};
    int result = wp_render_to_file_on(&terms, profile, path, options, error);
    if (result == -EEXIST)
        return wp_fail(error, EEXIST,
                       "%s is the input and cannot be moved aside; choose another name", path);
    if (!result && terms.moves_aside && !options->quiet)
        wp_log(WP_LOG_INFO, "the input was moved aside, and now ends in " WP_ASIDE_SUFFIX);
    return result;
}

int wp_command_symbolize(struct wp_invocation *invocation) {
    struct wp_options *options = &invocation->options;
    struct wp_error error;
    if (check_options(options, &error))
        return wp_command_fail(WP_EXIT_USAGE, &error);
    struct wp_inputs inputs = {.options = options, .completes = true};
    struct wp_profile *profile = NULL;
    int result = wp_input_read(invocation->operands[0], options, &profile, &error)
                     ?: wp_inputs_name(&inputs, invocation->operands[0], &profile, &error);
    wp_inputs_end(&inputs);
    WP_LIST_EACH (path, &options->output) {
        if (!result)
            result = write_output(profile, path, invocation->operands[0], options, &error);
    }
    if (!result)
        wp_viewing_warn(profile);
    if (!result && !options->quiet)
        summarize(profile);
    wp_profile_free(profile);
    return result ? wp_command_fail(WP_EXIT_FAILURE, &error) : 0;
}
