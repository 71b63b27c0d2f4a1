#include "cli/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

int wp_child_prepare(struct wp_child *child, const struct wp_options *options,
                     struct wp_error *error) {
    *child = (struct wp_child){0};
    wp_descriptors_list(options, STDERR_FILENO, &child->inherited);
    sigset_t all;
    sigfillset(&all);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->original_on_child);
    sigprocmask(SIG_BLOCK, &all, &child->original_mask);
    return wp_relay_start(&child->relay, options->signal, error);
}

int wp_child_start(struct wp_child *child, char **arguments, char **environment,
                   struct wp_error *error) {
    int report[2], code = 0;
    if (pipe2(report, O_CLOEXEC) || (child->pid = wp_relay_fork(&child->relay)) < 0) {
        wp_fail(error, errno, "cannot start %s: %s", arguments[0], strerror(errno));
        return CANNOT_EXECUTE;
    }
    if (!child->pid) {
        wp_manager_pass_on(&child->relay.manager, environment);
        sigaction(SIGCHLD, &child->original_on_child, NULL);
        sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
        execvpe(arguments[0], arguments, environment);
        code = errno;
        _exit(write(report[1], &code, sizeof code) < 0 ? CANNOT_EXECUTE : NOT_FOUND);
    }
    close(report[1]);
    bool failed = read(report[0], &code, sizeof code) == sizeof code;
    close(report[0]);
    if (failed) {
        wp_fail(error, code, "cannot run %s: %s", arguments[0], strerror(code));
        return code == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
    }
    wp_descriptors_release(&child->inherited);
    return 0;
}

static uint64_t nanoseconds(struct timeval time) {
    return (uint64_t)time.tv_sec * WP_SECOND + (uint64_t)time.tv_usec * 1000;
}

enum wp_relay_event wp_child_next_event(struct wp_child *child) {
    enum wp_relay_event event = wp_relay_next_event(&child->relay);
    if (event == WP_RELAY_ENDED) {
        child->has_ended = true;
        child->status = child->relay.status;
        child->cpu_used =
            nanoseconds(child->relay.usage.ru_utime) + nanoseconds(child->relay.usage.ru_stime);
    }
    return event;
}

int wp_child_pass_status(const struct wp_child *child) {
    wp_manager_close(&child->relay.manager);
    if (!WIFSIGNALED(child->status))
        return WEXITSTATUS(child->status);
    /* A shell stops its script only if the command died of the Ctrl-C. A core of ours would
     * overwrite the program's. */
    int number = WTERMSIG(child->status);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
    return 128 + number;
}
