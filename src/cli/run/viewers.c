#include "cli/run/viewers.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "pprof/codec.h"

/* A viewer that is stopped must not hold up the processes. */
#define LONGEST_SENDING (2 * WP_SECOND)

static bool send_all(int connection, const void *bytes, size_t size) {
    uint64_t limit = wp_now() + LONGEST_SENDING;
    for (const char *at = bytes, *end = at + size; at < end;) {
        ssize_t sent =
            send(connection, at, WP_MIN((size_t)(end - at), (size_t)WP_VIEW_MESSAGE_SIZE),
                 MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent > 0)
            at += sent;
        else if (errno != EAGAIN || wp_now() > limit)
            return false;
        else
            poll(&(struct pollfd){connection, POLLOUT, 0}, 1, 100);
    }
    return true;
}

static bool send_answer(const struct wp_viewer *viewer, struct wp_collector *collector,
                        struct wp_view_answer *answer) {
    struct wp_source *source = wp_collector_source(collector);
    source->types(source, &answer->types_ever, &answer->types_running);
    answer->symbols = wp_collector_symbols(collector);
    return send_all(viewer->connection, answer, sizeof *answer);
}

bool wp_viewer_greet(const struct wp_viewer *viewer, struct wp_collector *collector,
                     bool is_there) {
    return is_there &&
           send_answer(viewer, collector, &(struct wp_view_answer){.version = PACKAGE_VERSION});
}

static int read_for(struct wp_viewer *viewer, struct wp_collector *collector,
                    struct wp_process_choice choice, const struct wp_view_question *question,
                    struct wp_buffer *bytes, struct wp_error *error) {
    struct wp_cursor **kept = &viewer->cursors[question->cursor % WP_VIEW_CURSORS];
    if (question->since == WP_VIEW_FROM_START) {
        wp_cursor_close(*kept);
        *kept = wp_cursor_open();
    }
    struct wp_cursor *cursor = question->since == WP_VIEW_NO_CURSOR ? NULL : *kept;
    if (!cursor && question->since != WP_VIEW_NO_CURSOR)
        return wp_fail(error, ENOMEM, "the collector has not enough memory");
    if (question->since == WP_VIEW_FROM_LATEST)
        wp_cursor_advance(cursor);
    struct wp_profile *profile = NULL;
    int result = wp_collector_read(collector, choice, cursor, question->types & ~WP_READ_PATIENTLY,
                                   &profile, error);
    if (!result && profile->column_count)
        result = wp_profile_encode(profile, false, bytes, error);
    wp_profile_free(profile);
    return result;
}

bool wp_viewer_answer(struct wp_viewer *viewer, struct wp_collector *collector,
                      struct wp_process_choice choice, bool is_there) {
    struct wp_view_question question;
    if (recv(viewer->connection, &question, sizeof question, MSG_DONTWAIT) != sizeof question ||
        !is_there)
        return false;
    struct wp_view_answer answer = {.version = PACKAGE_VERSION};
    struct wp_buffer bytes = {0};
    answer.result = read_for(viewer, collector, choice, &question, &bytes, &answer.error);
    answer.size = answer.result ? 0 : bytes.size;
    bool ok = send_answer(viewer, collector, &answer) &&
              (!answer.size || send_all(viewer->connection, bytes.data, bytes.size));
    wp_buffer_free(&bytes);
    return ok;
}

void wp_viewer_free(struct wp_viewer *viewer) {
    for (size_t i = 0; i < WP_VIEW_CURSORS; i++)
        wp_cursor_close(viewer->cursors[i]);
}
