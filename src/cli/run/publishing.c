#include "cli/run/publishing.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/output_file.h"
#include "cli/common/progress.h"
#include "cli/common/viewing.h"
#include "reader/analysis/filter.h"
#include "reader/view/report.h"
#include "reader/view/view.h"

#define LAST_READ (WP_READ_ENDED | WP_READ_PATIENTLY)

static void log_unless_information(enum wp_log_level level, const char *message) {
    if (level != WP_LOG_INFO)
        wp_log_to_stderr(level, message);
}

static int check_keep(const struct wp_options *options, struct wp_error *error) {
    bool has_series = options->delta;
    WP_LIST_EACH (pattern, &options->output)
        for (const char *letter = "npt"; *letter; letter++)
            has_series |= wp_output_has(pattern, *letter);
    if (has_series || (!options->keep.age && !options->keep.size))
        return 0;
    return wp_fail(error, EINVAL,
                   "keep has nothing to remove, since each dump replaces the last; add --delta, or "
                   "put %%n, %%t or %%p in the output's name");
}

int wp_publishing_open(struct wp_publishing *publishing, struct wp_source *source,
                       const struct wp_options *options, char **command, struct wp_error *error) {
    const char *slash = strrchr(command[0], '/');
    *publishing = (struct wp_publishing){.options = options};
    for (char **argument = command; *argument; argument++)
        wp_buffer_append(&publishing->command_line, *argument, strlen(*argument) + 1);
    publishing->program =
        (struct wp_net_program){slash ? slash + 1 : command[0], publishing->command_line.data,
                                publishing->command_line.size};
    publishing->host = (struct wp_net_host){
        .source = source, .program = &publishing->program, .state = &publishing->net_state};
    publishing->dumps = (struct wp_dump_tree){.first_program = publishing->program.name,
                                              .began = wp_clock(CLOCK_REALTIME)};
    if (options->quiet)
        wp_log_set_sink(log_unless_information);
    /* With `push`, the interval is for pushing, unless files were asked for too. */
    if (options->interval && (options->output.size || !options->push[0]))
        publishing->next_dump = wp_now() + options->interval;
    struct wp_naming naming = {.pid = getpid(), .program = publishing->program.name};
    return check_keep(options, error) ?: wp_outputs_check(options, &naming, error)
               ?: wp_publishing_set_pid(publishing, naming.pid, error)
               ?: wp_net_start(&publishing->host, options, &publishing->net, error);
}

int wp_publishing_set_pid(struct wp_publishing *publishing, pid_t pid, struct wp_error *error) {
    wp_dumper_free(publishing->dumper);
    publishing->dumper = wp_dumper_new(
        publishing->host.source, publishing->options,
        &(struct wp_naming){.pid = pid, .program = publishing->program.name}, &publishing->dumps);
    return publishing->dumper ? 0 : wp_fail(error, ENOMEM, "there is not enough memory");
}

static bool dump(struct wp_publishing *publishing, bool is_last, uint32_t flags) {
    struct wp_error error;
    int result = is_last ? wp_dumper_write_last(publishing->dumper, WP_EVERY_TYPE | flags, &error)
                         : wp_dumper_write(publishing->dumper, NULL, WP_EVERY_TYPE | flags, &error);
    if (result)
        wp_log(WP_LOG_ERROR, "%s", error.text);
    return !result;
}

void wp_publishing_dump(struct wp_publishing *publishing, bool is_requested) {
    dump(publishing, false, is_requested ? WP_READ_SCAN : 0);
}

void wp_publishing_dump_if_due(struct wp_publishing *publishing) {
    if (!publishing->next_dump || wp_now() < publishing->next_dump)
        return;
    uint32_t ever, running;
    publishing->host.source->types(publishing->host.source, &ever, &running);
    if (ever)
        wp_publishing_dump(publishing, false);
    uint64_t interval = publishing->options->interval, now = wp_now();
    publishing->next_dump += ((now - publishing->next_dump) / interval + 1) * interval;
}

/* The file that has all of the run, as `wickprof report` takes it; NULL if there is no such one. */
static const char *subject_of(const struct wp_options *options) {
    if (options->interval || options->delta)
        return NULL;
    WP_LIST_EACH (path, &options->output) {
        if (strstr(path, ".pb") || strstr(path, ".pprof"))
            return path;
    }
    return options->output.size ? NULL : "";
}

/* Prints the summary, or leaves it in `json`. */
static bool summarize(struct wp_publishing *publishing, struct wp_buffer *json) {
    const struct wp_options *options = publishing->options;
    struct wp_source *source = publishing->host.source;
    struct wp_profile *profile = NULL;
    struct wp_buffer text = {0};
    struct wp_error error;
    struct wp_screen screen = wp_screen_of(STDERR_FILENO);
    screen.subject = subject_of(options);
    wp_progress_begin(options, "naming", "the samples");
    bool is_wanted = !options->quiet || options->json;
    int result = source->read(
        source, NULL, is_wanted ? WP_EVERY_TYPE | LAST_READ : WP_READ_ADDRESSES, &profile, &error);
    if (!result && is_wanted)
        result = wp_filter_apply(&profile, options, &error);
    if (!result && is_wanted)
        result = options->json ? wp_view_json(profile, options, json, &error)
                               : wp_report_write(profile, options, &screen, &text, &error);
    wp_progress_end();
    if (result)
        wp_log(WP_LOG_ERROR, "%s", error.text);
    else if (!is_wanted)
        wp_viewing_warn(profile);
    else
        wp_write_all(STDERR_FILENO, text.data, text.size);
    wp_buffer_free(&text);
    wp_profile_free(profile);
    return !result;
}

/* On a line of its own, so that a script can tell it from what the program printed. */
static bool print_json(const struct wp_buffer *json) {
    struct wp_buffer line = {0};
    struct wp_error error = {"there is not enough memory"};
    wp_buffer_putc(&line, '\n');
    for (size_t i = 0; i < json->size; i++)
        if (json->data[i] != '\n' || i + 1 == json->size)
            wp_buffer_putc(&line, json->data[i]);
    bool printed = !line.failed && !wp_file_write("-", line.data, line.size, &error);
    if (!printed)
        wp_log(WP_LOG_ERROR, "%s", error.text);
    wp_buffer_free(&line);
    return printed;
}

bool wp_publishing_finish(struct wp_publishing *publishing) {
    wp_net_close_endpoints(publishing->net);
    struct wp_buffer json = {0};
    bool has_summary = summarize(publishing, &json);
    bool written = dump(publishing, true, LAST_READ);
    wp_net_stop(publishing->net);
    publishing->net = NULL;
    /* Last, so that the files are there for whoever reads it, and are safe from a closed pipe. */
    if (publishing->options->json)
        written &= has_summary && print_json(&json);
    wp_buffer_free(&json);
    return written;
}
