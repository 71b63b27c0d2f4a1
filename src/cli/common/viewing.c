#include "cli/common/viewing.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/output_file.h"
#include "cli/common/progress.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/columns.h"
#include "reader/analysis/filter.h"
#include "reader/output/formats.h"

int wp_viewing_check(const struct wp_options *options, struct wp_period *period,
                     struct wp_error *error) {
    const struct wp_format *format = NULL;
    WP_LIST_EACH (path, &options->output) {
        int result = wp_format_of(path, options, &format, error);
        if (result || (result = wp_file_check_writable(path, error)))
            return result;
    }
    return wp_period_read(options, period, error) ?: wp_filter_check(options, error);
}

int wp_viewing_load(struct wp_history *history, const struct wp_period *period,
                    struct wp_profile **profile, struct wp_error *error) {
    const struct wp_options *options = history->inputs.options;
    wp_progress_begin(options, "reading", history->name);
    int result = wp_history_read(history, period, profile, error);
    if (!result && (result = wp_columns_select(profile, options->types, error)
                                 ?: wp_filter_apply(profile, options, error)))
        wp_fail(error, EINVAL, "%s: %s", history->name, error->text);
    wp_progress_end();
    return result;
}

int wp_viewing_load_all(char *const *operands, int count, const struct wp_options *options,
                        const struct wp_period *period, struct wp_profile **profile,
                        struct wp_error *error) {
    struct wp_history history;
    *profile = NULL;
    int result = wp_history_open(&history, operands, count, options, error)
                     ?: wp_viewing_load(&history, period, profile, error);
    wp_history_close(&history);
    return result;
}

void wp_viewing_wrote(const struct wp_options *options, const char *path) {
    if (!options->quiet && strcmp(path, "-") != 0)
        wp_log(WP_LOG_INFO, "wrote %s", path);
}

void wp_viewing_warn(const struct wp_profile *profile) {
    for (size_t i = 0; i < profile->comments.count; i++) {
        const char *comment = wp_profile_string(profile, profile->comments.items[i]);
        if (!strncmp(comment, WP_COMMENT_WARNING, strlen(WP_COMMENT_WARNING)))
            wp_log(WP_LOG_WARNING, "%s", comment + strlen(WP_COMMENT_WARNING));
    }
}
