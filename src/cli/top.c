/* `wickprof top`: a live view of a process. Where there is no terminal it prints each update. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/sample_types.h"
#include "cli/common/command.h"
#include "cli/common/terminal.h"
#include "cli/remote/remote.h"
#include "reader/analysis/filter.h"
#include "reader/view/top.h"

struct session {
    struct wp_top live;
    char heading[64];
    bool full_screen;
};

static void name_process(struct session *session, pid_t pid) {
    char path[32];
    struct wp_buffer name = {0};
    snprintf(path, sizeof path, "/proc/%d/comm", (int)pid);
    const char *text = !wp_file_read(path, 64, &name, NULL) && name.size ? name.data : "process";
    snprintf(session->heading, sizeof session->heading, "%.*s %d", (int)strcspn(text, "\n"), text,
             (int)pid);
    wp_buffer_free(&name);
}

static int draw(struct session *session, bool full_screen, struct wp_error *error) {
    struct wp_screen screen = wp_screen_of(STDOUT_FILENO);
    struct wp_buffer text = {0};
    if (full_screen)
        wp_terminal_size(&screen.width, &screen.height);
    int result = wp_top_draw(&session->live, &screen, session->heading, full_screen, &text, error);
    if (!full_screen)
        wp_buffer_putc(&text, '\n');
    if (!result) {
        result = full_screen ? wp_terminal_show(&text)
                             : wp_write_all(STDOUT_FILENO, text.data, text.size);
        if (result)
            wp_fail(error, -result, "cannot write to standard output: %s", strerror(-result));
    }
    wp_buffer_free(&text);
    return result;
}

static int follow(struct session *session, struct wp_error *error) {
    uint64_t refresh = session->live.options->refresh, next = wp_now() + refresh;
    int result = session->full_screen ? draw(session, true, error) : 0;
    while (!result) {
        int event = wp_terminal_wait(next);
        if (event == WP_TERMINAL_QUIT || event == 'q')
            break;
        if (event == WP_TERMINAL_TIMEOUT) {
            result = wp_top_update(&session->live, error);
            next = wp_now() + refresh;
        } else if (event >= 0) {
            result = wp_top_press(&session->live, event, error);
        }
        if (!result)
            result = draw(session, session->full_screen, error);
    }
    return result;
}

static int watch(struct session *session, struct wp_error *error) {
    session->full_screen = wp_terminal_open();
    int result = follow(session, error);
    wp_terminal_close();
    if (result != -ESRCH)
        return result;
    /* The last view may be the one that explains the end, so it stays on the screen. */
    result = session->full_screen && session->live.latest ? draw(session, false, error) : 0;
    wp_log(WP_LOG_INFO, "%s has ended", session->heading);
    return result;
}

int wp_command_top(struct wp_invocation *invocation) {
    struct wp_options *options = &invocation->options;
    struct wp_source *source;
    struct wp_error error;
    struct session session;
    uint32_t types;
    pid_t pid;
    if (wp_parse_pid(invocation->operands[0], &pid, &error) || wp_filter_check(options, &error) ||
        (*options->types && wp_types_parse(options->types, &types, &error)))
        return wp_command_fail(WP_EXIT_USAGE, &error);
    if (wp_remote(pid, options, &source, &error))
        return wp_command_fail(WP_EXIT_FAILURE, &error);
    name_process(&session, pid);
    int result = wp_top_begin(&session.live, source, options, &error);
    if (!result)
        result = watch(&session, &error);
    wp_top_end(&session.live);
    wp_detach(source);
    return result ? wp_command_fail(WP_EXIT_FAILURE, &error) : 0;
}
