/* Profiles from a process's collector, which knows the processes that have ended too. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/common/processes.h"
#include "cli/common/view_protocol.h"
#include "cli/remote/own_collector.h"
#include "cli/remote/remote_source.h"
#include "pprof/codec.h"
#include "reader/symbol/symbolizer.h"

enum { GREETING_MS = 2000, ANSWER_MS = 60000 };

struct asking {
    struct wp_remote_source remote;
    int socket;
    pid_t pid;
    struct wp_view_answer answer;     /* the latest */
    struct wp_symbolizer *symbolizer; /* NULL when the collector's names are those wanted */
    bool wants_addresses;
    struct shadow { /* of a cursor, whose place the collector keeps */
        const struct wp_cursor *cursor;
        int64_t read_at;
    } shadows[WP_VIEW_CURSORS];
    int64_t reads;
};

static int receive(const struct asking *asking, void *bytes, size_t size, int patience) {
    for (char *at = bytes, *end = at + size; at < end;) {
        if (!poll(&(struct pollfd){asking->socket, POLLIN, 0}, 1, patience))
            return -ETIMEDOUT;
        ssize_t got = recv(asking->socket, at, (size_t)(end - at), 0);
        if (got > 0)
            at += got;
        else if (!got || errno != EAGAIN)
            return -ESRCH;
    }
    return 0;
}

static void give_types(struct wp_source *source, uint32_t *ever, uint32_t *running) {
    *ever = ((struct asking *)source)->answer.types_ever;
    *running = ((struct asking *)source)->answer.types_running;
}

static bool name_nothing(struct wp_source *source, uint64_t address, struct wp_buffer *name) {
    (void)source, (void)address, (void)name;
    return false;
}

/* A mark's time is only a count of reads here. */
static bool place_cursor(struct asking *asking, struct wp_cursor *cursor,
                         struct wp_view_question *question) {
    struct shadow *shadow = asking->shadows;
    for (struct shadow *other = shadow; other < asking->shadows + WP_VIEW_CURSORS; other++)
        if (shadow->cursor != cursor &&
            (other->cursor == cursor || other->read_at < shadow->read_at))
            shadow = other;
    int64_t passed = wp_cursor_passed(cursor)->time;
    question->cursor = (uint32_t)(shadow - asking->shadows);
    question->since = !passed                     ? WP_VIEW_FROM_START
                      : passed == shadow->read_at ? WP_VIEW_FROM_LATEST
                                                  : WP_VIEW_FROM_SAME;
    *shadow = (struct shadow){cursor, ++asking->reads};
    return wp_cursor_mark(cursor, NULL, 0, shadow->read_at);
}

static int ask(struct asking *asking, const struct wp_view_question *question,
               struct wp_profile **profile, struct wp_error *error) {
    struct wp_view_answer *answer = &asking->answer;
    int result = send(asking->socket, question, sizeof *question, MSG_NOSIGNAL) < 0
                     ? -ESRCH
                     : receive(asking, answer, sizeof *answer, ANSWER_MS);
    if (!result && answer->result)
        return wp_fail(error, answer->result == -EPERM ? EPERM : EIO, "%.*s",
                       (int)sizeof answer->error.text, answer->error.text);
    char *bytes = result ? NULL : malloc((size_t)answer->size + 1);
    result = result ?: bytes ? receive(asking, bytes, (size_t)answer->size, ANSWER_MS) : -ENOMEM;
    if (result == -ESRCH)
        wp_fail(error, ESRCH, "process %d has ended", (int)asking->pid);
    else if (result)
        wp_fail(error, -result, "the collector of process %d gave no profile: %s", (int)asking->pid,
                strerror(-result));
    else if (answer->size)
        result = wp_profile_decode(bytes, (size_t)answer->size, profile, error);
    else if (!(*profile = wp_profile_new()))
        result = wp_fail(error, ENOMEM, "there is not enough memory");
    free(bytes);
    return result;
}

static void name_locations(struct asking *asking, struct wp_profile *profile) {
    for (size_t i = 1; i < profile->mappings.count; i++)
        wp_symbolizer_pin(
            asking->symbolizer, wp_profile_string(profile, profile->mappings.items[i].file),
            wp_profile_string(profile, profile->mappings.items[i].build_id), asking->pid, -1);
    wp_symbolizer_catch_up(asking->symbolizer);
    wp_symbolize(asking->symbolizer, profile, 1);
}

static int read_profile(struct wp_source *source, struct wp_cursor *cursor, uint32_t types,
                        struct wp_profile **profile, struct wp_error *error) {
    struct asking *asking = (struct asking *)source;
    struct wp_view_question question = {.types = types |
                                                 (asking->wants_addresses ? WP_READ_ADDRESSES : 0)};
    if (cursor && !place_cursor(asking, cursor, &question))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    int result = ask(asking, &question, profile, error);
    if (!result && asking->symbolizer && !(types & WP_READ_ADDRESSES)) {
        wp_symbolizer_set_patience(asking->symbolizer,
                                   types & WP_READ_PATIENTLY ? WP_DOWNLOAD_PATIENCE : 0);
        name_locations(asking, *profile);
    }
    return result;
}

static void close_asking(struct wp_remote_source *remote) {
    struct asking *asking = (struct asking *)remote;
    if (asking->socket >= 0)
        close(asking->socket);
    wp_symbolizer_free(asking->symbolizer);
    free(asking);
}

/* Only a collector that the process descends from, or that is our own user's, is believed. */
static bool is_trusted(const struct ucred *peer, pid_t pid) {
    return peer->uid == geteuid() || peer->pid == pid || wp_process_descends_from(pid, peer->pid);
}

/* A busy collector is worth the wait, since it knows more than the process's memory does. */
static bool await_greeting(const struct asking *asking, pid_t collector) {
    enum { LEAST_WORK = 20 * WP_MILLISECOND };
    clockid_t clock;
    bool has_clock = collector && !clock_getcpuclockid(collector, &clock);
    for (int waited = 0; waited < ANSWER_MS; waited += GREETING_MS) {
        uint64_t used = has_clock ? wp_cpu_clock(clock) : 0;
        if (poll(&(struct pollfd){asking->socket, POLLIN, 0}, 1, GREETING_MS))
            return true;
        if (!has_clock || wp_cpu_clock(clock) < used + LEAST_WORK)
            break;
        if (!waited)
            wp_log(WP_LOG_INFO, "waiting for the collector, which is busy");
    }
    return false;
}

static bool greet(struct asking *asking) {
    char name[WP_SOCKET_NAME_LENGTH];
    struct ucred peer;
    struct wp_message message = {.kind = WP_MESSAGE_VIEW, .pid = asking->pid};
    asking->socket = wp_find_collector(asking->pid, name) ? wp_handover_connect(name, &peer) : -1;
    return asking->socket >= 0 && is_trusted(&peer, asking->pid) &&
           !wp_handover_send(asking->socket, &message, (int[]){-1, -1}) &&
           await_greeting(asking, peer.pid) &&
           !receive(asking, &asking->answer, sizeof asking->answer, GREETING_MS) &&
           !memcmp(asking->answer.version, PACKAGE_VERSION, sizeof PACKAGE_VERSION);
}

struct wp_remote_source *wp_ask_collector(pid_t pid, const struct wp_options *options) {
    struct asking *asking = malloc(sizeof *asking);
    if (!asking)
        return NULL;
    *asking = (struct asking){{{give_types, read_profile, name_nothing}, close_asking}, .pid = pid};
    if (!greet(asking)) {
        close_asking(&asking->remote);
        return NULL;
    }
    enum wp_symbols wanted = options->symbols ?: WP_SYMBOLS_FULL;
    asking->wants_addresses = wanted < asking->answer.symbols;
    if (wanted != asking->answer.symbols || options->debug_dir.size)
        asking->symbolizer = wp_symbolizer_new(wanted, &options->debug_dir);
    return &asking->remote;
}
