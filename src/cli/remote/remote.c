#include "cli/remote/remote.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/vec.h"
#include "cli/common/processes.h"
#include "cli/common/shared_store.h"
#include "cli/remote/own_collector.h"
#include "cli/remote/remote_store.h"
#include "reader/collect/collector.h"
#include "store/handover.h"
#include "store/layout.h"

enum { COLLECTOR_PATIENCE_MS = 2000 };

/* It passes everything on to the collector, after bringing any copies up to date. */
struct attachment {
    struct wp_source source;
    struct wp_source *inner;
    struct wp_collector *collector;
    pid_t pid;
    WP_VEC(struct wp_remote_store) copies;
    WP_VEC(struct wp_shared_store) borrowed;
};

int wp_parse_pid(const char *text, pid_t *pid, struct wp_error *error) {
    char *end;
    long number = strtol(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || number <= 0 || number > INT32_MAX)
        return wp_fail(error, EINVAL, "'%s' is not a process id", text);
    *pid = (pid_t)number;
    return 0;
}

static int borrow(struct attachment *attachment, int fd, pid_t pid, struct wp_error *error) {
    struct wp_shared_store store = {0};
    struct wp_store_reader *reader;
    if (!wp_vec_reserve(&attachment->borrowed, 1))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    int result = wp_shared_store_map(fd, &store, error)
                     ?: wp_collector_add_shared(attachment->collector, store.header, store.size,
                                                pid, -1, &reader, error);
    if (result)
        wp_shared_store_unmap(&store);
    else
        attachment->borrowed.items[attachment->borrowed.count++] = store;
    return result;
}

static int copy_from_memory(struct attachment *attachment, pid_t pid, struct wp_error *error) {
    struct wp_remote_store remote;
    struct wp_store_reader *reader;
    if (!wp_vec_reserve(&attachment->copies, 1))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    int result = wp_remote_store_open(&remote, pid, error)
                     ?: wp_collector_add(attachment->collector, remote.mirror, remote.size, pid, -1,
                                         &reader, error);
    if (result)
        wp_remote_store_close(&remote);
    else
        attachment->copies.items[attachment->copies.count++] = remote;
    return result;
}

/* Only a collector that the process descends from, or that is our own user's, is believed. */
static bool is_trusted(const struct ucred *peer, pid_t pid) {
    return peer->uid == geteuid() || peer->pid == pid || wp_process_descends_from(pid, peer->pid);
}

static void ask_collector(struct attachment *attachment) {
    char name[WP_SOCKET_NAME_LENGTH];
    struct ucred peer;
    int socket = wp_find_collector(attachment->pid, name) ? wp_handover_connect(name, &peer) : -1;
    if (socket < 0)
        return;
    struct wp_message message = {.kind = WP_MESSAGE_FETCH, .pid = attachment->pid};
    int fds[WP_MESSAGE_FDS] = {-1, -1};
    if (is_trusted(&peer, attachment->pid) && !wp_handover_send(socket, &message, fds)) {
        while (poll(&(struct pollfd){socket, POLLIN, 0}, 1, COLLECTOR_PATIENCE_MS) == 1 &&
               !wp_handover_receive(socket, &message, fds)) {
            /* A collector that is short of descriptors has none to lend. */
            struct wp_error cause;
            if (fds[0] < 0 ? copy_from_memory(attachment, message.pid, &cause)
                           : borrow(attachment, fds[0], message.pid, &cause))
                wp_collector_count_missing(attachment->collector, cause.text);
            close(fds[0]);
            close(fds[1]);
        }
    }
    close(socket);
}

static struct wp_source *inner(struct wp_source *source) {
    return ((struct attachment *)source)->inner;
}

static void pass_types(struct wp_source *source, uint32_t *ever, uint32_t *running) {
    inner(source)->types(inner(source), ever, running);
}

static bool pass_name(struct wp_source *source, uint64_t address, struct wp_buffer *name) {
    return inner(source)->name_address(inner(source), address, name);
}

/* A borrowed store outlives its program, and would show a process that does nothing. */
static bool has_ended(const struct attachment *attachment) {
    struct wp_process_facts facts;
    if (!wp_process_facts(attachment->pid, &facts))
        return true;
    const struct wp_store *store =
        attachment->borrowed.count == 1 ? attachment->borrowed.items[0].header : NULL;
    return store && store->pid == attachment->pid &&
           (store->ending == WP_EXECUTING || (facts.state == 'Z' && facts.threads <= 1));
}

static int read_attached(struct wp_source *source, struct wp_cursor *cursor, uint32_t types,
                         struct wp_profile **profile, struct wp_error *error) {
    struct attachment *attachment = (struct attachment *)source;
    if (has_ended(attachment))
        return wp_fail(error, ESRCH, "process %d has ended", (int)attachment->pid);
    int result = 0;
    for (size_t i = 0; i < attachment->copies.count;
         i++) { /* one of a tree may end before the rest */
        struct wp_remote_store *copy = &attachment->copies.items[i];
        int outcome = wp_remote_store_update(copy, error);
        result = copy->pid == attachment->pid ? outcome : result;
    }
    return result ?: inner(source)->read(inner(source), cursor, types, profile, error);
}

static int connect_to(struct attachment *attachment, struct wp_error *error) {
    pid_t pid = attachment->pid;
    int refusal = kill(pid, 0) ? errno : 0;
    if (refusal == ESRCH)
        return wp_fail(error, ESRCH, "there is no process %d", (int)pid);
    if (refusal)
        return wp_fail(error, EPERM, "process %d belongs to another user; run this as that user",
                       (int)pid);
    ask_collector(attachment);
    return attachment->borrowed.count || attachment->copies.count
               ? 0
               : copy_from_memory(attachment, pid, error);
}

int wp_remote(pid_t pid, const struct wp_options *options, struct wp_source **source,
              struct wp_error *error) {
    struct attachment *attachment = malloc(sizeof *attachment);
    if (!attachment)
        return wp_fail(error, ENOMEM, "there is not enough memory");
    *attachment = (struct attachment){
        .source = {pass_types, read_attached, pass_name},
        .collector = wp_collector_new(options, WP_SYMBOLS_FULL, NULL),
        .pid = pid,
    };
    int result = attachment->collector ? connect_to(attachment, error)
                                       : wp_fail(error, ENOMEM, "there is not enough memory");
    if (result) {
        wp_detach(&attachment->source);
        return result;
    }
    attachment->inner = wp_collector_source(attachment->collector);
    *source = &attachment->source;
    return 0;
}

void wp_detach(struct wp_source *source) {
    struct attachment *attachment = (struct attachment *)source;
    if (!attachment)
        return;
    wp_collector_free(attachment->collector);
    for (size_t i = 0; i < attachment->borrowed.count; i++)
        wp_shared_store_unmap(&attachment->borrowed.items[i]);
    for (size_t i = 0; i < attachment->copies.count; i++)
        wp_remote_store_close(&attachment->copies.items[i]);
    free(attachment->borrowed.items);
    free(attachment->copies.items);
    free(attachment);
}
