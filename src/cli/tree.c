#include "cli/tree.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/processes.h"
#include "cli/shared_store.h"

/* In an epoll event, above the descriptor. */
enum source { LISTENER, CONNECTION, WATCH };

static void watch_descriptor(struct wp_tree *tree, int fd, enum source source) {
    struct epoll_event event = {.events = EPOLLIN,
                                .data.u64 = (uint64_t)source << 32 | (uint32_t)fd};
    epoll_ctl(tree->events, EPOLL_CTL_ADD, fd, &event);
}

/* Closing is not enough while a child that we forked has a copy. */
static void drop_descriptor(struct wp_tree *tree, int fd) {
    if (fd >= 0) {
        epoll_ctl(tree->events, EPOLL_CTL_DEL, fd, NULL);
        close(fd);
    }
}

static bool fill_with_random_hex(char *text, size_t size) {
    if (getrandom(text, size, 0) != (ssize_t)size)
        return false;
    for (size_t i = 0; i < size; i++)
        text[i] = "0123456789abcdef"[text[i] & 15];
    return true;
}

int wp_tree_open(struct wp_tree *tree, struct wp_collector *collector, struct wp_error *error) {
    *tree = (struct wp_tree){
        .collector = collector,
        .address.uid = geteuid(),
        .events = epoll_create1(EPOLL_CLOEXEC),
        .listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
    };
    struct wp_collector_address *address = &tree->address;
    bool named = fill_with_random_hex(address->name, sizeof address->name) &&
                 fill_with_random_hex(address->token, sizeof address->token);
    memcpy(address->name, WP_SOCKET_PREFIX, sizeof WP_SOCKET_PREFIX - 1);
    struct sockaddr_un place;
    socklen_t size = wp_socket_address(address->name, &place);
    if (!named || tree->events < 0 || tree->listener < 0 ||
        bind(tree->listener, (struct sockaddr *)&place, size) || listen(tree->listener, 65535))
        return wp_fail(error, errno, "cannot listen for the program's samples: %s",
                       strerror(errno));
    watch_descriptor(tree, tree->listener, LISTENER);
    return 0;
}

void wp_tree_variable(const struct wp_tree *tree, char text[static 128]) {
    snprintf(text, 128, WP_COLLECTOR_VARIABLE "=%.*s:%.*s:%u", WP_SOCKET_NAME_LENGTH,
             tree->address.name, WP_TOKEN_LENGTH, tree->address.token, tree->address.uid);
}

static struct wp_member *member_with_pid(struct wp_tree *tree, pid_t pid) {
    for (size_t i = 0; i < tree->members.count; i++)
        if (tree->members.items[i].pid == pid)
            return &tree->members.items[i];
    return NULL;
}

static void end_member(struct wp_tree *tree, struct wp_member *member, const char *how) {
    wp_collector_end(tree->collector, member->feed, how);
    munmap(member->region, member->size);
    close(member->store);
    drop_descriptor(tree, member->watch);
    *member = tree->members.items[--tree->members.count];
}

static void notice_end(struct wp_tree *tree, struct wp_member *member) {
    char text[32];
    int status;
    bool known = wp_process_status(member->pid, member->watch, &status);
    end_member(tree, member, known ? wp_ending_name(status, text) : NULL);
}

/* The token can be read from the environment, so a live process must also show its descent. */
static bool belongs(struct wp_tree *tree, pid_t pid) {
    struct wp_process_facts facts;
    for (pid_t at = pid, first_parent = 0; pid > 0; at = facts.parent) {
        if (at == getpid() || at == tree->root || member_with_pid(tree, at))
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

static void warn_unprofiled(struct wp_tree *tree, pid_t pid, const char *cause) {
    struct wp_process_facts facts;
    struct wp_error text;
    wp_fail(&text, 0, "%s is missing from this profile: %s.",
            wp_process_facts(pid, &facts) ? facts.name : "a process", cause);
    wp_collector_warn(tree->collector, text.text);
}

/* Takes over fds[0] if it keeps the store. */
static void admit(struct wp_tree *tree, int connection, pid_t pid, int fds[WP_MESSAGE_FDS]) {
    struct wp_member member = {.pid = pid, .store = fds[0]}, *earlier = member_with_pid(tree, pid);
    if (earlier)
        end_member(tree, earlier, "exec");
    struct wp_error error;
    int result = fds[0] < 0
                     ? wp_fail(&error, EINVAL,
                               "its store could not be shared; raise the limits on file size "
                               "and open files (ulimit -f, ulimit -n)")
                     : wp_shared_store_map(fds[0], &member.region, &member.size, &error);
    if (!result && !wp_vec_reserve(&tree->members, 1))
        result = wp_fail(&error, ENOMEM, "there is not enough memory");
    result = result
                 ?: wp_collector_add(tree->collector, member.region, member.size, pid, fds[1],
                                     &member.feed, &error);
    if (result) {
        if (member.region && member.region != MAP_FAILED)
            munmap(member.region, member.size);
        warn_unprofiled(tree, pid, error.text);
        return;
    }
    fds[0] = -1;
    member.watch = pid == tree->root ? -1 : wp_process_watch(pid, connection);
    bool is_gone = pid != tree->root && member.watch < 0 && errno == ESRCH;
    if (member.watch >= 0)
        watch_descriptor(tree, member.watch, WATCH);
    tree->members.items[tree->members.count++] = member;
    tree->joined++;
    if (is_gone)
        end_member(tree, &tree->members.items[tree->members.count - 1], NULL);
}

/* Our own pid stands for the whole tree. */
static void lend_stores(struct wp_tree *tree, int connection, pid_t pid) {
    struct timeval patience = {.tv_sec = 1};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    for (size_t i = 0; i < tree->members.count; i++) {
        const struct wp_member *member = &tree->members.items[i];
        struct wp_message message = {.kind = WP_MESSAGE_STORE, .pid = member->pid};
        if ((pid == member->pid || pid == getpid()) &&
            wp_handover_send(connection, &message, (int[]){member->store, -1}))
            break;
    }
}

/* False when the message has not come yet. */
static bool read_connection(struct wp_tree *tree, int connection) {
    struct wp_message message;
    int fds[WP_MESSAGE_FDS], result = wp_handover_receive(connection, &message, fds);
    if (result == -EAGAIN)
        return false;
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (!result && !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size)) {
        if (message.kind == WP_MESSAGE_FETCH) {
            if (peer.uid == geteuid() || peer.uid == 0)
                lend_stores(tree, connection, message.pid);
        } else if (!memcmp(message.token, tree->address.token, sizeof message.token) &&
                   belongs(tree, peer.pid)) {
            if (message.kind == WP_MESSAGE_STORE)
                admit(tree, connection, peer.pid, fds);
            tree->dump_requested |= message.kind == WP_MESSAGE_DUMP;
        }
    }
    for (size_t i = 0; i < WP_MESSAGE_FDS; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    drop_descriptor(tree, connection);
    return true;
}

/* A few, so that a backlog cannot use up our descriptors before ended members are let go. */
static void accept_some(struct wp_tree *tree) {
    int fd = 0;
    for (int left = 8; left && (fd = accept4(tree->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;
         left--)
        if (!read_connection(tree, fd))
            watch_descriptor(tree, fd, CONNECTION);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        usleep(10000); /* until a member ends; the listener stays readable meanwhile */
}

void wp_tree_serve(struct wp_tree *tree) {
    enum { MOST_AT_ONCE = 4096 }; /* so that signals are not kept waiting */
    struct epoll_event event;
    /* One at a time, because handling one may close the descriptor of the next. */
    for (int round = 0; round < MOST_AT_ONCE && epoll_wait(tree->events, &event, 1, 0) == 1;
         round++) {
        int fd = (int)(uint32_t)event.data.u64;
        if (event.data.u64 >> 32 == LISTENER)
            accept_some(tree);
        else if (event.data.u64 >> 32 == CONNECTION)
            read_connection(tree, fd);
        else
            for (size_t i = 0; i < tree->members.count; i++)
                if (tree->members.items[i].watch == fd)
                    notice_end(tree, &tree->members.items[i]);
    }
}

void wp_tree_tend(struct wp_tree *tree) {
    wp_collector_pin_all(tree->collector);
    for (size_t i = tree->members.count; i--;) {
        struct wp_member *member = &tree->members.items[i];
        if (member->watch < 0 && member->pid != tree->root && kill(member->pid, 0) &&
            errno == ESRCH)
            end_member(tree, member, NULL);
    }
}

void wp_tree_end_root(struct wp_tree *tree, int status) {
    char text[32];
    wp_tree_serve(tree);
    struct wp_member *member = member_with_pid(tree, tree->root);
    if (member)
        end_member(tree, member, wp_ending_name(status, text));
    tree->root = 0;
}

static bool is_member(pid_t pid, void *tree) {
    return member_with_pid(tree, pid);
}

bool wp_tree_has_strangers(struct wp_tree *tree) {
    char variable[128];
    wp_tree_variable(tree, variable);
    return wp_process_find_stranger(variable, is_member, tree);
}
