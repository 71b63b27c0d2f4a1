#include "cli/detached/host_stderr.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/log.h"
#include "base/syscall.h"
#include "cli/common/processes.h"

static struct stat original;
static char original_path[PATH_MAX];
static _Atomic pid_t lender;

/* The host may have closed it, and the number may be a file of its own by now. */
static bool is_original(const struct stat *status) {
    return status->st_dev == original.st_dev && status->st_ino == original.st_ino;
}

static int if_original(int fd) {
    struct stat status;
    if (fd < 0 || (!fstat(fd, &status) && is_original(&status)))
        return fd;
    close(fd);
    return -1;
}

/* The best way, since it shares the host's place in a file. It needs the right to trace. */
static int borrow(pid_t pid) {
    int watch = prctl(PR_GET_SECCOMP) > 0 ? -1 : wp_process_watch(pid, -1);
    if (watch < 0)
        return -1;
    int fd = (int)wp_syscall(SYS_pidfd_getfd, watch, STDERR_FILENO, 0);
    close(watch);
    return if_original(fd);
}

static int reopen(const char *path) {
    struct stat status;
    if (stat(path, &status) || !is_original(&status))
        return -1;
    return if_original(open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

static void deliver(enum wp_log_level level, const char *message) {
    if (level == WP_LOG_INFO)
        return;
    char link[48];
    snprintf(link, sizeof link, "/proc/%d/fd/2", (int)lender);
    int fd = borrow(lender);
    fd = fd >= 0 ? fd : reopen(link);
    fd = fd >= 0 ? fd : reopen(original_path);
    if (fd < 0) {
        syslog(level == WP_LOG_ERROR ? LOG_ERR : LOG_WARNING, "%s", message);
        return;
    }
    wp_log_to(fd, level, message);
    close(fd);
}

void wp_host_stderr_begin(pid_t host) {
    if (!fstat(STDERR_FILENO, &original) &&
        readlink("/proc/self/fd/2", original_path, sizeof original_path - 1) < 0)
        original_path[0] = '\0';
    lender = host;
    wp_log_set_sink(deliver);
}

void wp_host_stderr_follow(pid_t pid) {
    lender = pid;
}
