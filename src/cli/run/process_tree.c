#include "cli/run/process_tree.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/common/processes.h"
#include "cli/run/perf_hold.h"

/* In an epoll event, above the descriptor. */
enum source { LISTENER, CONNECTION, WATCH, VIEWER };

static void watch_descriptor(struct wp_process_tree *tree, int fd, enum source source) {
    struct epoll_event event = {.events = EPOLLIN,
                                .data.u64 = (uint64_t)source << 32 | (uint32_t)fd};
    if (fd >= 0)
        epoll_ctl(tree->events, EPOLL_CTL_ADD, fd, &event);
}

/* Closing is not enough while a child that we forked has a copy. */
static void drop_descriptor(struct wp_process_tree *tree, int fd) {
    if (fd >= 0) {
        epoll_ctl(tree->events, EPOLL_CTL_DEL, fd, NULL);
        close(fd);
    }
}

/* A member can do without its descriptors, but callers and files cannot. */
static int keep_if_room(int fd) {
    enum { RESERVE = 32 };
    struct rlimit limit;
    if (fd < 0 || getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd + RESERVE < limit.rlim_cur)
        return fd;
    close(fd);
    return -1;
}

void wp_process_tree_listen(struct wp_process_tree *tree, int listener) {
    watch_descriptor(tree, listener, LISTENER);
}

static int open_doors(struct wp_process_tree *tree, struct wp_error *error) {
    int result = wp_doors_open(&tree->doors, error);
    for (size_t place = 0; place < WP_SOCKET_PLACES; place++)
        watch_descriptor(tree, tree->doors.listeners[place], LISTENER);
    return result;
}

int wp_process_tree_open(struct wp_process_tree *tree, struct wp_error *error) {
    tree->began = wp_now();
    int result = wp_doors_name(&tree->doors, error);
    if (!result && (tree->events = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return wp_fail(error, errno, "cannot wait for the program's samples: %s", strerror(errno));
    return result ?: open_doors(tree, error);
}

struct wp_member *wp_process_tree_member(struct wp_process_tree *tree, pid_t pid) {
    for (size_t i = 0; i < tree->members.count; i++)
        if (tree->members.items[i].pid == pid)
            return &tree->members.items[i];
    return NULL;
}

static void end_member(struct wp_process_tree *tree, struct wp_member *member, const char *how,
                       bool goes_on) {
    tree->expected += member->store.header ? member->store.header->children_started : 0;
    wp_collector_end(tree->collector, member->reader, how);
    if (tree->tells->ending)
        tree->tells->ending(tree->owner, member, how, goes_on);
    wp_shared_store_unmap(&member->store);
    drop_descriptor(tree, member->watch);
    *member = tree->members.items[--tree->members.count];
}

static void notice_end(struct wp_process_tree *tree, struct wp_member *member) {
    char text[32];
    int status;
    bool known = wp_process_status(member->pid, member->watch, &status);
    member->wait_status = known ? status : -1;
    end_member(tree, member, known ? wp_ending_name(status, text) : NULL, false);
}

static bool is_own_child(const struct wp_process_tree *tree, pid_t pid) {
    return tree->is_parent && pid == tree->root;
}

static void look_for_ends(struct wp_process_tree *tree) {
    for (size_t i = tree->members.count; i--;) {
        struct wp_member *member = &tree->members.items[i];
        if (is_own_child(tree, member->pid))
            continue;
        if (member->watch >= 0 ? poll(&(struct pollfd){member->watch, POLLIN, 0}, 1, 0) == 1
                               : wp_process_has_ended(member->pid))
            notice_end(tree, member);
    }
}

/* The token can be read from the environment, so a live process must also show its descent. */
static bool belongs(struct wp_process_tree *tree, const struct ucred *peer) {
    if (!tree->is_parent && (peer->uid == geteuid() || peer->uid == 0))
        return peer->pid > 0;
    struct wp_task_facts facts;
    for (pid_t at = peer->pid, first_parent = 0; peer->pid > 0; at = facts.parent) {
        if (at == getpid() || at == tree->root || wp_process_tree_member(tree, at))
            return true;
        if (!wp_process_facts(at, &facts)) /* it is gone, or lost a forebear as we looked */
            return true;
        first_parent = first_parent ?: facts.parent;
        if (facts.parent <= 0 || facts.parent == at)
            return first_parent == wp_process_adopter();
        if (facts.parent == 1 && getpid() != 1)
            return first_parent == 1 || first_parent == wp_process_adopter();
    }
    return false;
}

static int take_store(struct wp_process_tree *tree, struct wp_member *member,
                      const int fds[WP_MESSAGE_FDS], struct wp_error *error) {
    if (fds[0] < 0)
        return wp_fail(error, EINVAL,
                       "its store could not be shared; raise the limits on file size and open "
                       "files (ulimit -f, ulimit -n)");
    if (!wp_vec_reserve(&tree->members, 1))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    int result = wp_shared_store_map(fds[0], &member->store, error);
    if (!result)
        result = wp_collector_add_shared(tree->collector, member->store.header, member->store.size,
                                         member->pid, fds[1], &member->reader, error);
    if (result)
        wp_shared_store_unmap(&member->store);
    return result;
}

static void count_missing(struct wp_process_tree *tree, pid_t pid, struct wp_error *cause) {
    struct wp_task_facts facts;
    if (wp_process_facts(pid, &facts))
        wp_fail(cause, 0, "for %s, %s", facts.name, cause->text);
    wp_collector_count_missing(tree->collector, 1, cause->text);
    if (!tree->is_parent)
        wp_log(WP_LOG_WARNING, "process %d gets no profile: %s", (int)pid, cause->text);
}

/* Its own word counts for one that has gone, or whose parent has, unless it has other pids. */
static void note_parent(struct wp_process_tree *tree, const struct wp_member *member) {
    struct wp_task_facts facts;
    const struct wp_store *store = member->store.header;
    wp_ancestry_note(&tree->ancestry, member->pid,
                     store->pid == member->pid               ? store->parent
                     : wp_process_facts(member->pid, &facts) ? facts.parent
                                                             : 0);
}

static void admit(struct wp_process_tree *tree, int connection, const struct ucred *peer,
                  const int fds[WP_MESSAGE_FDS]) {
    struct wp_member member = {.pid = peer->pid,
                               .user = {peer->uid, peer->gid, .umask = -1},
                               .watch = -1,
                               .wait_status = -1};
    struct wp_error error;
    int result = take_store(tree, &member, fds, &error);
    struct wp_member *earlier = wp_process_tree_member(tree, member.pid);
    tree->expected -= !earlier && tree->joined;
    if (earlier) {
        member.files = earlier->files;
        end_member(tree, earlier, "exec", !result);
    }
    if (result || !member.store.header) {
        count_missing(tree, member.pid, &error);
        return;
    }
    if (!earlier)
        note_parent(tree, &member);
    struct wp_task_facts facts;
    if (!tree->joined && !tree->is_parent && wp_process_facts(member.pid, &facts))
        tree->reaped_before = facts.reaped_time;
    bool is_gone = false;
    if (!is_own_child(tree, member.pid)) {
        int watch = wp_process_watch(member.pid, connection);
        is_gone = watch < 0 && errno == ESRCH;
        member.watch = keep_if_room(watch);
    }
    watch_descriptor(tree, member.watch, WATCH);
    struct wp_member *kept = &tree->members.items[tree->members.count++];
    *kept = member;
    tree->joined++;
    if (tree->tells->began)
        tree->tells->began(tree->owner, kept, fds[1]);
    if (is_gone)
        end_member(tree, kept, NULL, false);
}

struct family {
    const struct wp_process_tree *tree;
    pid_t head;
};

static bool is_in_family(pid_t pid, void *context) {
    const struct family *family = context;
    return wp_ancestry_descends(&family->tree->ancestry, pid, family->head);
}

/* Our own pid and the first process's stand for the whole tree. */
static bool heads_all(const struct wp_process_tree *tree, pid_t pid) {
    return pid == getpid() || pid == tree->root;
}

/* After an exec of a program that takes no preload, its store would show it doing nothing. */
static bool has_family(const struct wp_process_tree *tree, pid_t head) {
    for (size_t i = 0; i < tree->members.count; i++) {
        const struct wp_member *member = &tree->members.items[i];
        if (member->store.header->ending != WP_EXECUTING &&
            (heads_all(tree, head) || is_in_family(member->pid, &(struct family){tree, head})))
            return true;
    }
    return false;
}

static bool admit_viewer(struct wp_process_tree *tree, int connection, pid_t pid) {
    enum { MOST_VIEWERS = 16 };
    struct wp_viewer viewer = {.connection = connection, .pid = pid};
    epoll_ctl(tree->events, EPOLL_CTL_DEL, connection, NULL);
    if (tree->viewers.count == MOST_VIEWERS ||
        !wp_viewer_greet(&viewer, tree->collector, has_family(tree, pid)) ||
        !wp_vec_push(&tree->viewers, viewer))
        return false;
    watch_descriptor(tree, connection, VIEWER);
    return true;
}

static void hear_viewer(struct wp_process_tree *tree, int connection) {
    for (size_t i = 0; i < tree->viewers.count; i++) {
        struct wp_viewer *viewer = &tree->viewers.items[i];
        struct family family = {tree, viewer->pid};
        struct wp_process_choice choice = {heads_all(tree, viewer->pid) ? NULL : is_in_family,
                                           &family};
        if (viewer->connection != connection ||
            wp_viewer_answer(viewer, tree->collector, choice, has_family(tree, viewer->pid)))
            continue;
        wp_viewer_free(viewer);
        drop_descriptor(tree, connection);
        *viewer = tree->viewers.items[--tree->viewers.count];
    }
}

static void hear_callers(struct wp_process_tree *tree);

static void answer(struct wp_process_tree *tree, int connection, pid_t pid,
                   const struct wp_message *request) {
    bool is_last = request->kind == WP_MESSAGE_LAST_DUMP;
    /* Whatever was sent or has ended before this request comes first. */
    hear_callers(tree);
    if (pid == tree->root && is_last)
        look_for_ends(tree);
    struct wp_member *member = wp_process_tree_member(tree, pid);
    struct wp_reply reply = {0};
    if (member && !member->is_exiting) {
        member->is_exiting = is_last;
        if (is_last && request->exit_status >= 0)
            member->wait_status = (request->exit_status & 0xff) << 8;
        reply.result = tree->tells->wants_dump(tree->owner, member, &reply.error);
    }
    if (reply.result && !request->can_report)
        wp_log(WP_LOG_ERROR, "%s", reply.error.text);
    if (!reply.result || !request->can_report)
        reply = (struct wp_reply){0};
    /* Nor can one who has not waited. */
    if (send(connection, &reply, sizeof reply, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && reply.result)
        wp_log(WP_LOG_ERROR, "%s", reply.error.text);
}

static void take_library(struct wp_process_tree *tree, pid_t pid,
                         struct wp_loaded_library library) {
    struct wp_member *member = wp_process_tree_member(tree, pid);
    if (!member)
        return;
    struct wp_store *store = (struct wp_store *)member->store.header;
    if (store->libraries_on_their_way)
        store->libraries_on_their_way--;
    wp_collector_hold(tree->collector, member->reader, library);
    if (tree->tells->loaded)
        tree->tells->loaded(member, library);
}

/* It goes on when the connection is closed. */
static void see_off(struct wp_process_tree *tree, pid_t pid) {
    hear_callers(tree);
    const struct wp_member *member = wp_process_tree_member(tree, pid);
    if (member)
        wp_collector_see_off(tree->collector, member->reader);
}

static void forget_caller(struct wp_process_tree *tree, int connection) {
    for (size_t i = 0; i < tree->callers.count; i++)
        if (tree->callers.items[i] == connection)
            tree->callers.items[i] = tree->callers.items[--tree->callers.count];
}

/* False when the message has not come yet. */
static bool read_connection(struct wp_process_tree *tree, int connection) {
    struct wp_message message;
    int fds[WP_MESSAGE_FDS], result = wp_handover_receive(connection, &message, fds);
    if (result == -EAGAIN)
        return false;
    forget_caller(tree, connection);
    bool stays = false;
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (!result && !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size)) {
        /* Older releases of gVisor answer with our own credentials, which prove nothing. */
        bool is_unknown = peer.pid == getpid();
        peer.pid = is_unknown ? message.pid : peer.pid;
        if (message.kind == WP_MESSAGE_VIEW) {
            stays = !is_unknown && (peer.uid == geteuid() || peer.uid == 0) &&
                    admit_viewer(tree, connection, message.pid);
        } else if (!memcmp(message.token, tree->doors.address.token, sizeof message.token) &&
                   belongs(tree, &peer)) {
            if (message.kind == WP_MESSAGE_STORE)
                admit(tree, connection, &peer, fds);
            else if (message.kind == WP_MESSAGE_LAST_ACCOUNT)
                see_off(tree, peer.pid);
            else if (message.kind == WP_MESSAGE_LIBRARY)
                take_library(tree, peer.pid,
                             (struct wp_loaded_library){message.module, message.bias, fds[0]});
            else if (message.kind == WP_MESSAGE_DUMP || message.kind == WP_MESSAGE_LAST_DUMP)
                answer(tree, connection, peer.pid, &message);
        }
    }
    for (size_t i = 0; i < WP_MESSAGE_FDS; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    if (!stays)
        drop_descriptor(tree, connection);
    return true;
}

/* Hearing one may hear others, so the list is looked at anew each time. */
static void hear_callers(struct wp_process_tree *tree) {
    for (size_t i = 0; i < tree->callers.count;)
        i = read_connection(tree, tree->callers.items[i]) ? 0 : i + 1;
}

/* A caller speaks at once unless it is preempted, so a moment's wait saves most of a queue of them
 * from using up our descriptors. */
static bool has_room_for_caller(struct wp_process_tree *tree) {
    enum { MOST_CALLERS = 12 };
    struct rlimit limit;
    if (tree->callers.count < MOST_CALLERS ||
        (!getrlimit(RLIMIT_NOFILE, &limit) &&
         tree->members.count + 2 * tree->callers.count + 64 < limit.rlim_cur))
        return true;
    usleep(1000);
    hear_callers(tree);
    return tree->callers.count < MOST_CALLERS;
}

/* Only one, so that members who have ended are let go between. False if there was none. */
static bool accept_one(struct wp_process_tree *tree, int listener) {
    if (!has_room_for_caller(tree))
        return false;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        usleep(10000); /* until a member ends; the listener stays readable meanwhile */
    if (fd >= 0 && !read_connection(tree, fd)) {
        if (wp_vec_push(&tree->callers, fd))
            watch_descriptor(tree, fd, CONNECTION);
        else
            close(fd);
    }
    return fd >= 0;
}

bool wp_process_tree_serve(struct wp_process_tree *tree) {
    enum { MOST_AT_ONCE = 4096 }; /* so that the owner's other duties are not kept waiting */
    struct epoll_event event;
    /* One at a time, because handling one may close the descriptor of the next. */
    int round = 0;
    for (; round < MOST_AT_ONCE && epoll_wait(tree->events, &event, 1, 0) == 1; round++) {
        int fd = (int)(uint32_t)event.data.u64;
        if (event.data.u64 >> 32 == LISTENER && !accept_one(tree, fd))
            round += MOST_AT_ONCE / 16;
        else if (event.data.u64 >> 32 == CONNECTION)
            read_connection(tree, fd);
        else if (event.data.u64 >> 32 == VIEWER)
            hear_viewer(tree, fd);
        else if (event.data.u64 >> 32 == WATCH)
            for (size_t i = 0; i < tree->members.count; i++)
                if (tree->members.items[i].watch == fd)
                    notice_end(tree, &tree->members.items[i]);
    }
    return round >= MOST_AT_ONCE;
}

static void count_missed(struct wp_process_tree *tree) {
    static const char cause[] = "the collector was held up for so long that its queue was full";
    uint64_t missed = wp_doors_take_missed(&tree->doors);
    if (missed)
        wp_collector_count_missing(tree->collector, missed, cause);
    if (missed && !tree->is_parent)
        wp_log(WP_LOG_WARNING, "%" PRIu64 " processes get no profile: %s", missed, cause);
    tree->expected -= (int64_t)missed;
}

void wp_process_tree_close(struct wp_process_tree *tree) {
    count_missed(tree);
    for (size_t place = 0; place < WP_SOCKET_PLACES; place++)
        epoll_ctl(tree->events, EPOLL_CTL_DEL, tree->doors.listeners[place], NULL);
    wp_doors_close(&tree->doors);
}

bool wp_process_tree_close_if_empty(struct wp_process_tree *tree) {
    size_t callers = tree->callers.count;
    wp_doors_shut(&tree->doors);
    for (size_t place = 0; place < WP_SOCKET_PLACES; place++)
        while (accept_one(tree, tree->doors.listeners[place])) {
        }
    wp_process_tree_close(tree);
    return (!tree->members.count && tree->callers.count <= callers) || open_doors(tree, NULL);
}

/* 0 if a member has gone: its parent may hold its time, though its samples are not yet in. */
static uint64_t reaped_time(const struct wp_process_tree *tree) {
    uint64_t sum = 0;
    for (size_t i = 0; i < tree->members.count; i++) {
        struct wp_task_facts facts;
        if (!wp_process_facts(tree->members.items[i].pid, &facts))
            return 0;
        sum += facts.reaped_time;
    }
    return sum;
}

/* Twice, since a process that is waited for meanwhile may be counted in two places. */
static void add_reaped(struct wp_process_tree *tree) {
    uint64_t reaped = reaped_time(tree);
    if (reaped <= tree->reaped_before)
        return;
    uint64_t again = reaped_time(tree);
    bool is_behind = wp_process_tree_serve(tree);
    if (!is_behind && WP_MIN(reaped, again) > tree->reaped_before)
        wp_collector_add_reaped(tree->collector, WP_MIN(reaped, again) - tree->reaped_before,
                                false);
}

uint64_t wp_process_tree_tend(struct wp_process_tree *tree) {
    enum { PART_OF_AGE = 8, SHORTEST_MS = 50 };
    count_missed(tree);
    wp_collector_tend(tree->collector);
    for (size_t i = tree->members.count; i--;) {
        struct wp_member *member = &tree->members.items[i];
        struct wp_error error;
        wp_collector_reclaim(tree->collector, member->reader, tree->tells->catch_up, member);
        wp_perf_hold_for(member->store.header);
        uint32_t wanted = member->store.header->dumps_wanted;
        if (wanted != member->dumps_wanted && !member->is_exiting &&
            tree->tells->wants_dump(tree->owner, member, &error))
            wp_log(WP_LOG_ERROR, "%s", error.text);
        member->dumps_wanted = wanted;
        if (member->watch < 0 && !is_own_child(tree, member->pid) &&
            wp_process_has_ended(member->pid))
            notice_end(tree, member);
    }
    if (!tree->came_late)
        add_reaped(tree);
    uint64_t now = wp_now(), pause = (now - tree->began) / PART_OF_AGE;
    return now + WP_MIN(WP_MAX(pause, SHORTEST_MS * WP_MILLISECOND), (uint64_t)WP_SECOND);
}

void wp_process_tree_end_root(struct wp_process_tree *tree, int status) {
    char text[32];
    uint64_t limit = wp_now() + 10 * WP_SECOND; /* for those who queued while we were held up */
    while (wp_process_tree_serve(tree) && wp_now() < limit) {
    }
    count_missed(tree);
    struct wp_member *member = wp_process_tree_member(tree, tree->root);
    if (member)
        end_member(tree, member, wp_ending_name(status, text), false);
    tree->root = 0;
    look_for_ends(tree);
}

static bool is_member(pid_t pid, void *tree) {
    return wp_process_tree_member(tree, pid);
}

bool wp_process_tree_has_strangers(struct wp_process_tree *tree) {
    char variable[WP_VARIABLE_SIZE];
    wp_collector_address_write(&tree->doors.address, variable);
    return wp_process_find_stranger(variable, is_member, tree);
}
