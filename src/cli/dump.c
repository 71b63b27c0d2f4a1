/* wickprof dump: a profile from a process that is running. */
#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/sample_types.h"
#include "cli/common/command.h"
#include "cli/common/processes.h"
#include "cli/common/progress.h"
#include "cli/common/viewing.h"
#include "cli/remote/remote.h"
#include "pprof/comments.h"
#include "reader/analysis/columns.h"
#include "reader/analysis/filter.h"
#include "reader/output/formats.h"
#include "reader/output/placing.h"
#include "reader/text/text.h"
#include "reader/view/json.h"
#include "reader/view/view.h"

/* A scan for leaks pauses the process, so it is made if they are named, or are on and not left out.
 */
static uint32_t types_to_read(const char *list) {
    uint32_t named = 0;
    for (size_t length; (length = strcspn(list += strspn(list, ", "), ", ")); list += length)
        named |= wp_types_named(list, length);
    uint32_t types = WP_READ_PATIENTLY | WICK_ALL;
    if (named & WICK_UNREACHABLE_SPACE)
        return types | WICK_UNREACHABLE_SPACE | WP_READ_SCAN_ANY;
    return named ? types : types | WICK_UNREACHABLE_SPACE | WP_READ_SCAN;
}

static int read_window(struct wp_source *source, const struct wp_options *options,
                       struct wp_profile **profile, struct wp_error *error) {
    struct wp_cursor *cursor = wp_cursor_open();
    if (!cursor)
        return wp_fail(error, ENOMEM, "there is not enough memory");
    int result = source->read(source, cursor, WP_READ_ADDRESSES, profile, error);
    if (!result) {
        wp_profile_free(*profile);
        *profile = NULL;
        wp_cursor_advance(cursor);
        wp_progress_begin(options, "recording", "the window");
        for (struct timespec left = wp_timespec(options->seconds); nanosleep(&left, &left);) {
        }
        wp_progress_end();
        result = source->read(source, cursor, types_to_read(options->types), profile, error);
    }
    wp_cursor_close(cursor);
    return result;
}

static int take(pid_t pid, const struct wp_options *options, struct wp_profile **profile,
                struct wp_error *error) {
    struct wp_source *source;
    int result = wp_remote(pid, options, &source, error);
    if (result)
        return result;
    result = options->seconds
                 ? read_window(source, options, profile, error)
                 : source->read(source, NULL, types_to_read(options->types), profile, error);
    wp_detach(source);
    /* The collector may not trace the process, but we may, as with sudo. */
    if (result == -EPERM && !options->seconds &&
        !wp_remote_directly(pid, options, &source, &(struct wp_error){0})) {
        result = source->read(source, NULL, types_to_read(options->types), profile, error);
        wp_detach(source);
    }
    if (!result && !options->quiet)
        wp_comments_log_pause(*profile);
    return result ?: wp_columns_select(profile, options->types, error)
                  ?: wp_filter_apply(profile, options, error);
}

static int write_output(const struct wp_profile *profile, const struct wp_placing *placing,
                        const struct wp_options *options, struct wp_buffer *files,
                        struct wp_error *error) {
    const struct wp_format *format = NULL;
    struct wp_buffer bytes = {0};
    struct wp_destination destination = {0};
    int result = wp_format_of(placing->pattern, options, &format, error)
                     ?: format->write(profile, options, &bytes, error);
    bool is_made = !result;
    if (is_made && !(result = wp_placing_write(placing, &destination, &bytes, error))) {
        wp_viewing_wrote(options, destination.path);
        wp_json_separate(files);
        wp_put_json(files, destination.path);
    } else if (is_made && result != -EPIPE) {
        wp_placing_rescue(placing, &destination, format->suffixes + 1, &bytes, error);
    }
    wp_buffer_free(&bytes);
    return result;
}

/* The report's object, with the files that were written as its last member. */
static int print_json(const struct wp_profile *profile, const struct wp_options *options,
                      const struct wp_buffer *files, struct wp_error *error) {
    struct wp_buffer text = {0};
    int result = wp_view_json(profile, options, &text, error);
    if (!result) {
        text.size -= strlen("}\n");
        wp_buffer_printf(&text, ",\"files\":[%s]}\n", files->size ? files->data : "");
        result = text.failed || files->failed ? wp_fail(error, ENOMEM, "there is not enough memory")
                                              : wp_file_write("-", text.data, text.size, error);
    }
    wp_buffer_free(&text);
    return result;
}

int wp_command_dump(struct wp_invocation *invocation) {
    const struct wp_options *options = &invocation->options;
    struct wp_error error;
    struct wp_task_facts facts;
    struct wp_naming naming = {.program = facts.name};
    if (wp_parse_pid(invocation->operands[0], &naming.pid, &error))
        return wp_command_fail(WP_EXIT_USAGE, &error);
    wp_process_facts(naming.pid, &facts);
    if (wp_outputs_check(options, &naming, &error))
        return wp_command_fail(WP_EXIT_USAGE, &error);

    unsigned number = 1;
    struct wp_placing placing = {.naming = naming,
                                 .is_default = !options->output.size,
                                 .began = wp_clock(CLOCK_REALTIME),
                                 .number = &number};
    struct wp_profile *profile = NULL;
    struct wp_buffer files = {0};
    int result = take(naming.pid, options, &profile, &error);
    /* For all outputs first, so that they get the same number. */
    while (!result && (placing.pattern = wp_output_next(options, placing.pattern)))
        wp_placing_continue(&placing, &(struct wp_destination){0});
    while (!result && (placing.pattern = wp_output_next(options, placing.pattern)))
        result = write_output(profile, &placing, options, &files, &error);
    if (!result && options->json)
        result = print_json(profile, options, &files, &error);
    wp_buffer_free(&files);
    wp_profile_free(profile);
    return result ? wp_command_fail(WP_EXIT_FAILURE, &error) : 0;
}
