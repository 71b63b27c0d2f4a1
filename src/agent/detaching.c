#include "agent/detaching.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/state.h"
#include "base/clock.h"
#include "host/filters.h"
#include "host/variables.h"
#include "store/greeting.h"

#define PATIENCE (10 * WP_SECOND)

/* The host's own preloads would slow the collector, or lie to it. */
static void drop_loader_variables(char **environment) {
    char **to = environment;
    for (char **from = environment; *from; from++)
        if (strncmp(*from, "LD_", 3) != 0 || !strncmp(*from, "LD_LIBRARY_PATH=", 16))
            *to++ = *from;
    *to = NULL;
}

/* These are bare system calls, so that no handler of the host's runs for a fork. The first child
 * sends no signal when it ends, and leaves the second an orphan, so the host's waits see neither.
 */
static void launch(char *path, char **environment, int greeting) {
    char *arguments[] = {path, NULL};
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, ~(wp_sigmask)0);
    long middle = wp_syscall(SYS_clone, 0);
    if (!middle) {
        if (!wp_syscall(SYS_clone, SIGCHLD) && !wp_syscall(SYS_fcntl, greeting, F_SETFD, 0))
            wp_syscall(SYS_execve, path, arguments, environment);
        wp_syscall_unchecked(SYS_exit_group, 0, 0, 0, 0, 0, 0);
    }
    if (middle > 0)
        wp_syscall(SYS_wait4, middle, NULL, __WALL);
    wp_change_sigmask(SIG_SETMASK, mask);
}

/* Each part is less than a pipe takes at once, so it comes whole. */
static bool receive(int fd, void *part, size_t size) {
    long left[2] = {PATIENCE / WP_SECOND, 0}, ready;
    struct pollfd source = {.fd = fd, .events = POLLIN};
    do
        ready = wp_syscall(SYS_ppoll, &source, 1, left);
    while (ready == -EINTR);
    return ready > 0 && wp_syscall(SYS_read, fd, part, size) == (long)size;
}

static bool meet(char *path, bool is_descendant, struct wp_greeting *greeting) {
    int ends[2] = {-1, -1};
    char **environment = calloc(wp_variable_count(environ) + 2, sizeof *environment);
    if (!environment || wp_syscall(SYS_pipe2, ends, O_CLOEXEC)) {
        free(environment);
        return false;
    }
    char host[sizeof WP_HOST_VARIABLE + sizeof wp_agent.program + 32];
    snprintf(host, sizeof host, WP_HOST_VARIABLE "=%d %d %d %d %s", ends[1], wp_getpid(),
             wp_agent.is_child, is_descendant, wp_agent.program);
    wp_variables_with(environ, host, environment);
    drop_loader_variables(environment);
    launch(path, environment, ends[1]);
    free(environment);
    wp_syscall(SYS_close, ends[1]);

    struct wp_forbidden_calls forbidden = {0};
    bool has_begun = receive(ends[0], &forbidden, sizeof forbidden);
    if (has_begun && forbidden.count) {
        wp_sandbox_forbid(forbidden.numbers, WP_MIN(forbidden.count, WP_COUNT(forbidden.numbers)));
        wp_filters_publish();
    }
    bool is_ready = has_begun && receive(ends[0], greeting, sizeof *greeting);
    wp_syscall(SYS_close, ends[0]);
    return is_ready;
}

int wp_detach_collector(bool is_descendant, struct wp_collector_address *address,
                        const char **obstacle, struct wp_error *error) {
    struct wp_greeting greeting = {0};
    char *path = wp_agent_file(WP_COLLECTOR_FILE);
    if (!path || access(path, X_OK))
        *obstacle = WP_COLLECTOR_FILE " is not installed beside the library";
    else if (!meet(path, is_descendant, &greeting))
        *obstacle = "a limit or a seccomp filter kept it from starting";
    free(path);
    *address = greeting.address;
    if (greeting.reply.result)
        *error = greeting.reply.error;
    return greeting.reply.result;
}
