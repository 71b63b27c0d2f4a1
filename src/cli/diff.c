/* `wickprof diff`: what changed between two profiles. As with diff(1), the status is 1 for a
 * finding (growth beyond --fail-over) and 2 for trouble. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/output_file.h"
#include "cli/common/command.h"
#include "cli/common/progress.h"
#include "cli/common/viewing.h"
#include "reader/analysis/warnings.h"
#include "reader/output/formats.h"
#include "reader/view/diff.h"

enum { EXIT_GREW = 1, EXIT_TROUBLE = 2 };

/* NULL stands for the text on standard output. */
static int format_of(const char *path, const struct wp_options *options,
                     const struct wp_format **format, struct wp_error *error) {
    char suffixes[128];
    *format = wp_format_printed(options);
    if ((strcmp(path, "-") != 0 && wp_format_of(path, options, format, error)) ||
        (*format && !(*format)->write_diff))
        return wp_fail(error, EINVAL, "a diff cannot be written to '%s'; choose from %s", path,
                       wp_format_suffixes(true, suffixes));
    return 0;
}

static int check(const struct wp_options *options, struct wp_error *error) {
    const struct wp_format *format = NULL;
    WP_LIST_EACH (path, &options->output) {
        if (format_of(path, options, &format, error))
            return -EINVAL;
    }
    return wp_viewing_check(options, error);
}

static int write_output(const struct wp_diff *diff, const struct wp_options *options,
                        const char *path, struct wp_error *error) {
    struct wp_screen screen = wp_screen_of(STDOUT_FILENO);
    struct wp_buffer text = {0};
    const struct wp_format *format = NULL;
    int result = format_of(path, options, &format, error);
    if (result)
        return result;
    wp_progress_begin(options, "comparing", "the profiles");
    result = format ? format->write_diff(diff, options, &text, error)
                    : wp_diff_report(diff, options, &screen, &text, error);
    wp_progress_end();
    if (!result && !(result = wp_file_write(path, text.data, text.size, error)))
        wp_viewing_wrote(options, path);
    wp_buffer_free(&text);
    return result;
}

static int write_outputs(const struct wp_diff *diff, const struct wp_options *options,
                         struct wp_error *error) {
    WP_LIST_EACH (path, &options->output) {
        int result = write_output(diff, options, path, error);
        if (result)
            return result;
    }
    return options->json || !options->output.size ? write_output(diff, options, "-", error) : 0;
}

static int load(struct wp_diff *diff, const struct wp_invocation *invocation,
                struct wp_error *error) {
    struct wp_profile *before = NULL, *after = NULL;
    int result = wp_viewing_load(invocation->operands[0], &invocation->options, &before, error);
    if (!result)
        result = wp_viewing_load(invocation->operands[1], &invocation->options, &after, error);
    if (!result)
        result = wp_diff_join(diff, before, after, false, error);
    wp_profile_free(before);
    wp_profile_free(after);
    return result;
}

int wp_command_diff(struct wp_invocation *invocation) {
    const struct wp_options *options = &invocation->options;
    struct wp_diff diff = {0};
    struct wp_buffer findings = {0};
    struct wp_error error;
    int result = check(options, &error);
    if (!result)
        result = load(&diff, invocation, &error);
    if (!result)
        result = write_outputs(&diff, options, &error);
    if (!result && options->fail_over >= 0)
        result = wp_diff_judge(&diff, options, &findings, &error);
    WP_EACH_WARNING(finding, &findings) {
        wp_log(WP_LOG_ERROR, "%s", finding);
    }
    int status = result ? wp_command_fail(EXIT_TROUBLE, &error) : findings.size ? EXIT_GREW : 0;
    wp_buffer_free(&findings);
    wp_profile_free(diff.profile);
    return status;
}
