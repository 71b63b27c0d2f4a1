/* `wickprof report`: a profile as text or JSON, or written to files in any format. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/output_file.h"
#include "cli/common/command.h"
#include "cli/common/progress.h"
#include "cli/common/viewing.h"
#include "reader/output/formats.h"
#include "reader/output/output_names.h"
#include "reader/view/closeup.h"
#include "reader/view/report.h"

static int print(const struct wp_profile *profile, const struct wp_invocation *invocation,
                 struct wp_error *error) {
    const struct wp_options *options = &invocation->options;
    struct wp_screen screen = wp_screen_of(STDOUT_FILENO);
    screen.subject = !invocation->operand_count       ? ""
                     : invocation->operand_count == 1 ? *invocation->operands
                                                      : NULL;
    struct wp_buffer text = {0};
    const struct wp_format *format = wp_format_printed(options);
    wp_progress_begin(options, "adding up", "the samples");
    int result = !format ? wp_report_write(profile, options, &screen, &text, error)
                         : format->write(profile, options, &text, error);
    wp_progress_end();
    if (!result)
        result = wp_file_write("-", text.data, text.size, error);
    wp_buffer_free(&text);
    return result;
}

/* Whether an output has the text or JSON of --list and its like, which a picture cannot hold. */
static bool has_tables(const struct wp_options *options) {
    const struct wp_format *format = NULL;
    WP_LIST_EACH (path, &options->output) {
        if (!strcmp(path, "-") || (!wp_format_of(path, options, &format, NULL) &&
                                   (!strcmp(format->name, "txt") || !strcmp(format->name, "json"))))
            return true;
    }
    return false;
}

static int check_views(const struct wp_options *options, struct wp_error *error) {
    if (!!*options->list + !!*options->callers + options->stacks + !!*options->rank > 1)
        return wp_fail(error, EINVAL, "choose one of --list, --callers, --stacks and --rank");
    const struct wp_format *printed = wp_format_printed(options);
    if (wp_closeup_of(options) &&
        (options->output.size ? !options->json && !has_tables(options)
                              : printed && strcmp(printed->name, "json") != 0))
        return wp_fail(error, EINVAL,
                       "--list, --callers and --stacks give text or JSON; to narrow another "
                       "format, use --focus");
    return 0;
}

static int write_outputs(const struct wp_profile *profile, const struct wp_invocation *invocation,
                         struct wp_error *error) {
    const struct wp_options *options = &invocation->options;
    WP_LIST_EACH (path, &options->output) {
        if (strcmp(path, "-") != 0)
            wp_progress_begin(options, "writing", path);
        int result = strcmp(path, "-") ? wp_render_to_file(profile, path, options, error)
                                       : print(profile, invocation, error);
        wp_progress_end();
        if (result)
            return result;
        wp_viewing_wrote(options, path);
    }
    return options->json || !options->output.size ? print(profile, invocation, error) : 0;
}

int wp_command_report(struct wp_invocation *invocation) {
    const struct wp_options *options = &invocation->options;
    static char default_file[] = WP_DEFAULT_OUTPUT;
    char *const *operands =
        invocation->operand_count ? invocation->operands : (char *[]){default_file};
    struct wp_period period;
    struct wp_profile *profile;
    struct wp_error error;
    if (check_views(options, &error) || wp_viewing_check(options, &period, &error))
        return wp_command_fail(WP_EXIT_USAGE, &error);
    int result = wp_viewing_load_all(operands, WP_MAX(invocation->operand_count, 1), options,
                                     &period, &profile, &error);
    if (!result)
        result = write_outputs(profile, invocation, &error);
    wp_profile_free(profile);
    return result ? wp_command_fail(WP_EXIT_FAILURE, &error) : 0;
}
