#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/common/command.h"
#include "cli/common/inputs.h"
#include "cli/common/progress.h"
#include "cli/common/viewing.h"
#include "pprof/merge.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/columns.h"
#include "reader/analysis/filter.h"
#include "reader/output/formats.h"

/* Before any input is read, since a pipe cannot be read again. */
static int check_usage(const struct wp_invocation *invocation, struct wp_error *error) {
    const struct wp_options *options = &invocation->options;
    if (!options->output.size)
        return wp_fail(error, EINVAL,
                       "name an output, such as -o flame.svg, or -o - --format folded for a pipe");
    int pipes = 0;
    for (char **path = invocation->operands; *path; path++)
        if (!strcmp(*path, "-") && pipes++)
            return wp_fail(error, EINVAL, "standard input can be read only once");
    WP_LIST_EACH (path, &options->output) {
        const struct wp_format *format = NULL;
        if (!strcmp(path, "-") && isatty(STDOUT_FILENO) &&
            !wp_format_of(path, options, &format, NULL) && format->is_binary)
            return wp_fail(error, EINVAL,
                           "pprof is binary and standard output is a terminal; redirect it, or "
                           "choose text with --format");
    }
    return wp_viewing_check(options, error);
}

static int read_input(const char *path, const struct wp_options *options,
                      struct wp_profile **profile, struct wp_error *error) {
    wp_progress_begin(options, "reading", path);
    int result = wp_inputs_load(path, options, profile, error);
    wp_progress_end();
    return result;
}

static int add_input(struct wp_merge *merge, const char *path, const struct wp_options *options,
                     struct wp_error *error) {
    struct wp_profile *profile;
    int result = read_input(path, options, &profile, error);
    if (result)
        return result;
    size_t columns_before = merge->sum ? merge->sum->column_count : profile->column_count;
    if ((result = wp_merge_add(merge, profile, error)))
        wp_fail(error, -result, "cannot merge %s: %s", path, error->text);
    else if (merge->sum->column_count > WP_MIN(columns_before, profile->column_count))
        wp_profile_add_comment(merge->sum, WP_COMMENT_WARNING
                               "The merged files have different sample types, and each type "
                               "covers only the files that have it. Choose one with -t.");
    wp_profile_free(profile);
    return result;
}

static int load(const struct wp_invocation *invocation, struct wp_profile **profile,
                struct wp_error *error) {
    if (invocation->operand_count == 1)
        return read_input(invocation->operands[0], &invocation->options, profile, error);
    struct wp_merge merge = {0};
    int result = 0;
    for (char **path = invocation->operands; *path && !result; path++)
        result = add_input(&merge, *path, &invocation->options, error);
    *profile = wp_merge_finish(&merge);
    return result;
}

/* Folded stacks have no room for warnings, and nobody looks for them in a pprof file. */
static int write_outputs(struct wp_profile **profile, const struct wp_options *options,
                         struct wp_error *error) {
    int result = wp_columns_select(profile, options->types, error);
    if (result || (result = wp_filter_apply(profile, options, error)))
        return result;
    wp_viewing_warn(*profile);
    WP_LIST_EACH (path, &options->output) {
        if ((result = wp_render_to_file(*profile, path, options, error)))
            break;
        wp_viewing_wrote(options, path);
    }
    return result;
}

int wp_command_convert(struct wp_invocation *invocation) {
    struct wp_error error;
    if (check_usage(invocation, &error))
        return wp_command_fail(WP_EXIT_USAGE, &error);
    struct wp_profile *profile = NULL;
    int result = load(invocation, &profile, &error);
    if (!result)
        result = write_outputs(&profile, &invocation->options, &error);
    wp_profile_free(profile);
    return result ? wp_command_fail(WP_EXIT_FAILURE, &error) : 0;
}
