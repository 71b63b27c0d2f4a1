#include "cli/attach/entrances.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory_map.h"

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* The owner of a container that needs no root gets the right from its user namespace. */
static bool enter(const char *network, const char *users) {
    int fd = open(network, O_RDONLY | O_CLOEXEC);
    return !setns(fd, CLONE_NEWNET) ||
           (!setns(open(users, O_RDONLY | O_CLOEXEC), CLONE_NEWUSER) && !setns(fd, CLONE_NEWNET));
}

/* A socket stays in the namespace in which it was made, and a child of ours can go there. */
static void fetch_sockets(pid_t pid, const char *network, int sockets[WP_MESSAGE_FDS]) {
    char users[64];
    int pair[2];
    wp_process_memory_file(pid, "ns/user", users);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
        return;
    pid_t child = fork();
    if (!child)
        _exit(!enter(network, users) || wp_handover_send(pair[1], &(struct wp_message){0},
                                                         (int[]){new_socket(), new_socket()}));
    if (child > 0 && waitpid(child, NULL, 0))
        wp_handover_receive(pair[0], &(struct wp_message){0}, sockets);
    close(pair[0]);
    close(pair[1]);
}

static bool listen_as(int fd, const char name[WP_SOCKET_NAME_LENGTH]) {
    struct sockaddr_un address;
    socklen_t size = wp_socket_address(name, WP_SOCKET_ABSTRACT, &address);
    return !bind(fd, (struct sockaddr *)&address, size) && !listen(fd, 65535);
}

static void close_entrance(struct wp_entrance entrance) {
    if (entrance.door >= 0)
        close(entrance.door);
    if (entrance.collector >= 0)
        close(entrance.collector);
}

int wp_entrances_open_for(wp_entrances *entrances, pid_t pid,
                          const char door[WP_SOCKET_NAME_LENGTH], struct wp_process_tree *tree,
                          struct wp_error *error) {
    char path[64];
    wp_process_memory_file(pid, "ns/net", path);
    uint32_t network = wp_namespace(path);
    for (size_t i = 0; i < entrances->count; i++)
        if (entrances->items[i].network == network)
            return 0;
    bool is_ours = network == wp_namespace("/proc/self/ns/net");
    int sockets[WP_MESSAGE_FDS] = {is_ours ? new_socket() : -1, -1};
    if (!is_ours)
        fetch_sockets(pid, path, sockets);
    if (!is_ours && sockets[0] < 0)
        return wp_fail(error, EPERM, "we may not enter its network namespace; use sudo");
    struct wp_entrance entrance = {network, sockets[0], sockets[1]};
    if (!listen_as(entrance.door, door) ||
        (!is_ours && !listen_as(entrance.collector, tree->doors.address.name)) ||
        !wp_vec_push(entrances, entrance)) {
        int result = wp_fail(error, errno, "we cannot listen for it: %s", strerror(errno));
        close_entrance(entrance);
        return result;
    }
    wp_process_tree_listen(tree, entrance.collector);
    return 0;
}

void wp_entrances_close(wp_entrances *entrances) {
    while (entrances->count)
        close_entrance(entrances->items[--entrances->count]);
}
