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
#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/early_waits.h"
#include "reader/analysis/verdict.h"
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

static int check(const struct wp_invocation *invocation, struct wp_period *period,
                 struct wp_error *error) {
    const struct wp_options *options = &invocation->options;
    const struct wp_format *format = NULL;
    if (!*options->earlier && invocation->operand_count != 2)
        return wp_fail(
            error, EINVAL,
            "diff takes BEFORE and AFTER, each a file, a folder or a pattern in quotes; "
            "or one history and --earlier, as in: diff profiles --from -1h --earlier 1d");
    WP_LIST_EACH (path, &options->output) {
        if (format_of(path, options, &format, error))
            return -EINVAL;
    }
    return wp_viewing_check(options, period, error);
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
    if (!result && !(result = wp_compress_for(path, format, &text, error)
                                  ?: wp_file_write(path, text.data, text.size, error)))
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

struct sides {
    struct wp_profile *before, *after;
    bool are_stretches; /* of something longer, so that their lengths are an accident */
};

static int load_earlier(const struct wp_invocation *invocation, const struct wp_period *period,
                        struct sides *sides, struct wp_error *error) {
    struct wp_history history;
    struct wp_time_range span;
    struct wp_period before, after;
    int result = wp_history_open(&history, invocation->operands, invocation->operand_count,
                                 &invocation->options, error)
                     ?: wp_history_span(&history, &span, error)
                     ?: wp_period_pair(period, span, &before, &after, error)
                     ?: wp_viewing_load(&history, &after, &sides->after, error)
                     ?: wp_viewing_load(&history, &before, &sides->before, error);
    sides->are_stretches = true;
    wp_history_close(&history);
    return result;
}

static bool are_deltas_of_one_run(const struct wp_profile *a, const struct wp_profile *b) {
    uint64_t run = wp_comments_id(a, WP_COMMENT_RUN);
    return run && run == wp_comments_id(b, WP_COMMENT_RUN) && a->time_nanos != b->time_nanos;
}

static int load_two(const struct wp_invocation *invocation, const struct wp_period *period,
                    struct sides *sides, struct wp_error *error) {
    const struct wp_options *options = &invocation->options;
    struct wp_history before, after = {0};
    int result = wp_history_open(&before, invocation->operands, 1, options, error)
                     ?: wp_history_open(&after, invocation->operands + 1, 1, options, error)
                     ?: wp_viewing_load(&before, period, &sides->before, error)
                     ?: wp_viewing_load(&after, period, &sides->after, error);
    sides->are_stretches = !result && (before.is_stretch || after.is_stretch ||
                                       are_deltas_of_one_run(sides->before, sides->after));
    wp_history_close(&before);
    wp_history_close(&after);
    return result;
}

static int choose_basis(struct wp_diff *diff, const struct wp_options *options, bool are_stretches,
                        struct wp_error *error) {
    bool has_lengths = diff->before.duration > 0 && diff->after.duration > 0;
    if (options->compare == WP_COMPARE_RATES && !has_lengths)
        return wp_fail(error, EINVAL, "%s does not say how long it is, so it has no rates",
                       diff->before.duration > 0 ? "AFTER" : "BEFORE");
    diff->per_second =
        has_lengths && !options->normalize &&
        (options->compare == WP_COMPARE_RATES ||
         (options->compare == WP_COMPARE_AUTO && are_stretches && wp_diff_lengths_differ(diff)));
    return 0;
}

static int load(struct wp_diff *diff, const struct wp_invocation *invocation,
                const struct wp_period *period, struct wp_error *error) {
    struct sides sides = {0};
    int result = (period->earlier ? load_earlier : load_two)(invocation, period, &sides, error);
    if (!result) {
        wp_doubt_early_waits(sides.before);
        wp_doubt_early_waits(sides.after);
    }
    result = result ?: wp_diff_join(diff, sides.before, sides.after, false, error)
                     ?: choose_basis(diff, &invocation->options, sides.are_stretches, error)
                     ?: wp_diff_add_doubts(diff, &invocation->options, error);
    wp_profile_free(sides.before);
    wp_profile_free(sides.after);
    return result;
}

int wp_command_diff(struct wp_invocation *invocation) {
    const struct wp_options *options = &invocation->options;
    struct wp_diff diff = {0};
    struct wp_buffer findings = {0};
    struct wp_error error;
    struct wp_period period = {0};
    int result = check(invocation, &period, &error);
    if (!result)
        result = load(&diff, invocation, &period, &error);
    if (!result)
        result = write_outputs(&diff, options, &error);
    /* A gate that passes in silence must not hide why it might be wrong. */
    if (!result && options->fail_over >= 0 && options->output.size)
        wp_viewing_warn(diff.profile);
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
