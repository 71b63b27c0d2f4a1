/* wickprof symbolize: adds the names and lines that were not at hand when a profile was made. */
#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/output_file.h"
#include "cli/common/command.h"
#include "cli/common/inputs.h"
#include "pprof/vocabulary.h"
#include "reader/output/formats.h"
#include "reader/symbol/symbolizer.h"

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

static void summarize(const struct wp_profile *profile, bool quiet) {
    for (size_t i = 0; i < profile->comments.count; i++) {
        const char *comment = wp_profile_string(profile, profile->comments.items[i]);
        if (!strncmp(comment, WP_COMMENT_WARNING, strlen(WP_COMMENT_WARNING)))
            wp_log(WP_LOG_WARNING, "%s", comment);
    }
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
    if (!quiet)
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
    struct wp_symbolizer *symbolizer =
        wp_symbolizer_new(options->symbols == WP_SYMBOLS_AUTO ? WP_SYMBOLS_FULL : options->symbols,
                          &options->debug_dir);

    /* Loading names bare addresses, which must not cost a first reading of the DWARF. */
    options->symbols = WP_SYMBOLS_NAMES;
    struct wp_profile *profile = NULL;
    int result = wp_inputs_load(invocation->operands[0], options, &profile, &error);
    if (!result && (!symbolizer || wp_symbolize(symbolizer, profile, 0)))
        result = wp_fail(&error, ENOMEM, "out of memory");
    wp_symbolizer_free(symbolizer);
    WP_LIST_EACH (path, &options->output) {
        if (!result)
            result = write_output(profile, path, invocation->operands[0], options, &error);
    }
    if (!result)
        summarize(profile, options->quiet);
    wp_profile_free(profile);
    return result ? wp_command_fail(WP_EXIT_FAILURE, &error) : 0;
}
