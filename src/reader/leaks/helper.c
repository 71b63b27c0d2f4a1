#include "reader/leaks/helper.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sandbox.h"
#include "base/syscall.h"
#include "store/greeting.h"

enum { STACK_SIZE = 32 << 10 };

struct answer {
    int32_t result;
    struct wp_error error;
    struct wp_leak_figures figures;
    uint64_t blocks; /* which follow */
};

struct launch {
    char path[PATH_MAX];
    int socket, our_end;
    _Alignas(16) char stacks[2][STACK_SIZE];
};

static bool receive(int socket, void *bytes, size_t size) {
    for (char *at = bytes, *end = at + size; at < end;) {
        long got = wp_syscall(SYS_read, socket, at, end - at);
        if (got <= 0 && got != -EINTR)
            return false;
        at += WP_MAX(got, 0);
    }
    return true;
}

int wp_leaks_help(void) {
    struct wp_leak_request request;
    struct wp_leaks leaks;
    struct answer answer = {0};
    if (!receive(STDIN_FILENO, &request, sizeof request) || request.pid == getpid())
        return 1;
    answer.result = wp_leaks_find(&request, &leaks, &answer.error);
    answer.figures = leaks.figures;
    answer.blocks = leaks.blocks.count;
    bool failed = wp_write_all(STDIN_FILENO, &answer, sizeof answer) ||
                  wp_write_all(STDIN_FILENO, leaks.blocks.items,
                               leaks.blocks.count * sizeof *leaks.blocks.items);
    free(leaks.blocks.items);
    return failed;
}

/* These two share our memory, so they make bare system calls. */
static int become_helper(void *context) {
    struct launch *launch = context;
    if (launch->socket == STDIN_FILENO)
        wp_syscall(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
    else
        wp_syscall(SYS_dup3, launch->socket, STDIN_FILENO, 0);
    char *arguments[] = {launch->path, WP_HELPER_ARGUMENT, NULL}, *environment[] = {NULL};
    wp_syscall(SYS_execve, launch->path, arguments, environment);
    return 1;
}

/* The end of a program raises SIGCHLD and is seen by waits. That of this child does neither. */
static int stand_between(void *context) {
    struct launch *launch = context;
    wp_syscall(SYS_close, launch->our_end);
    int helper = clone(become_helper, launch->stacks[1] + STACK_SIZE,
                       CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
    wp_syscall(SYS_close, launch->socket);
    if (helper > 0)
        wp_syscall(SYS_wait4, helper, NULL, 0, NULL);
    return 0;
}

static bool find_helper(char path[static PATH_MAX]) {
    static const char in_this_module = 0;
    Dl_info module;
    const char *slash = dladdr(&in_this_module, &module) ? strrchr(module.dli_fname, '/') : NULL;
    return slash &&
           snprintf(path, PATH_MAX, "%.*s%s", (int)(slash - module.dli_fname), module.dli_fname,
                    strrchr(WP_COLLECTOR_FILE, '/')) < PATH_MAX &&
           !access(path, X_OK);
}

static int converse(int socket, const struct wp_leak_request *request, struct wp_leaks *leaks,
                    struct wp_error *error) {
    struct answer answer = {0};
    if (send(socket, request, sizeof *request, MSG_NOSIGNAL) != sizeof *request ||
        !receive(socket, &answer, sizeof answer) ||
        !wp_vec_extend_to(&leaks->blocks, (size_t)answer.blocks) ||
        !receive(socket, leaks->blocks.items, leaks->blocks.count * sizeof *leaks->blocks.items)) {
        free(leaks->blocks.items);
        *leaks = (struct wp_leaks){0};
        return wp_fail(error, EIO, WP_COLLECTOR_FILE ", which it started for that, gave no answer");
    }
    leaks->figures = answer.figures;
    *error = answer.error;
    return answer.result;
}

static int launch_and_ask(struct launch *launch, const struct wp_leak_request *request,
                          struct wp_leaks *leaks, struct wp_error *error) {
    int ends[2];
    if (!find_helper(launch->path))
        return wp_fail(error, ENOENT, WP_COLLECTOR_FILE " is not installed beside the library");
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return wp_fail(error, errno, "it cannot make a socket: %s", wp_error_text(errno));
    launch->our_end = ends[0], launch->socket = ends[1];
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, ~(wp_sigmask)0);
    int child = clone(stand_between, launch->stacks[0] + STACK_SIZE, CLONE_VM, launch),
        code = errno;
    wp_change_sigmask(SIG_SETMASK, mask);
    close(ends[1]);
    if (child > 0) /* Yama then admits its descendants too */
        wp_syscall(SYS_prctl, PR_SET_PTRACER, child);
    int result = child > 0
                     ? converse(ends[0], request, leaks, error)
                     : wp_fail(error, code, "it cannot start a process: %s", wp_error_text(code));
    close(ends[0]);
    while (child > 0 && wp_syscall(SYS_wait4, child, NULL, __WALL, NULL) == -EINTR) {
    }
    return result;
}

int wp_leaks_ask_helper(const struct wp_leak_request *request, struct wp_leaks *leaks,
                        struct wp_error *error) {
    if (getenv(WP_FILTERS_VARIABLE))
        return wp_fail(
            error, ENOTSUP,
            "its seccomp filter may kill it for starting the process that would scan it; "
            "use `wickprof dump PID -t leaks`");
    struct launch *launch = malloc(sizeof *launch);
    int result = launch ? launch_and_ask(launch, request, leaks, error)
                        : wp_fail(error, ENOMEM, "there is not enough memory");
    free(launch);
    return result;
}
