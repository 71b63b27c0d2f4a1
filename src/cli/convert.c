#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/command.h"
#include "cli/common/viewing.h"
#include "reader/output/formats.h"

/* Before any input is read, since a pipe cannot be read again. */
static int check_outputs(const struct wp_options *options, struct wp_error *error) {
    if (!options->output.size)
        return wp_fail(error, EINVAL,
                       "name an output, such as -o flame.svg, or -o - --format folded for a pipe");
    WP_LIST_EACH (path, &options->output) {
        const struct wp_format *format = NULL;
        if (!strcmp(path, "-") && isatty(STDOUT_FILENO) &&
            !wp_format_of(path, options, &format, NULL) && format->is_binary)
            return wp_fail(error, EINVAL,
                           "pprof is binary and standard output is a terminal; redirect it, or "
                           "choose text with --format");
    }
    return 0;
}

/* Folded stacks have no room for warnings, and nobody looks for them in a pprof file. */
static int write_outputs(const struct wp_profile *profile, const struct wp_options *options,
                         struct wp_error *error) {
    wp_viewing_warn(profile);
    WP_LIST_EACH (path, &options->output) {
        int result = wp_render_to_file(profile, path, options, error);
        if (result)
            return result;
        wp_viewing_wrote(options, path);
    }
    return 0;
}

int wp_command_convert(struct wp_invocation *invocation) {
    const struct wp_options *options = &invocation->options;
    struct wp_period period;
    struct wp_error error;
    if (check_outputs(options, &error) || wp_viewing_check(options, &period, &error))
        return wp_command_fail(WP_EXIT_USAGE, &error);
    struct wp_profile *profile;
    int result = wp_viewing_load_all(invocation->operands, invocation->operand_count, options,
                                     &period, &profile, &error)
                     ?: write_outputs(profile, options, &error);
    wp_profile_free(profile);
    return result ? wp_command_fail(WP_EXIT_FAILURE, &error) : 0;
}
