#include "reader/net/task.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/patience.h"
#include "base/start_thread.h"

int wp_milliseconds_until(int64_t time) {
    int64_t left = time - (int64_t)wp_now();
    return left <= 0 ? 0 : (int)WP_MIN(left / WP_MILLISECOND + 1, INT_MAX);
}

int wp_task_start(struct wp_task *task, const char *name, void *(*run)(void *), void *argument,
                  struct wp_error *error) {
    task->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    task->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    /* The thread inherits this mask. A SIGPIPE that it raises stays pending and dies with it. */
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int code = task->stop_fd < 0 || task->wake_fd < 0
                   ? errno
                   : wp_start_thread(&task->thread, run, argument);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (code) {
        close(task->stop_fd);
        close(task->wake_fd);
        return wp_fail(error, code, "cannot start %s: %s", name, wp_error_text(code));
    }
    pthread_setname_np(task->thread, name);
    task->started = true;
    return 0;
}

void wp_task_stop(struct wp_task *task, int64_t grace) {
    if (!task->started)
        return;
    task->deadline = (int64_t)wp_now() + grace;
    eventfd_write(task->stop_fd, 1);
    for (uint64_t patience = wp_patience; pthread_tryjoin_np(task->thread, NULL);) {
        if (wp_patience < patience) /* told to end, meanwhile */
            task->deadline = (int64_t)wp_now();
        usleep(500);
    }
    close(task->stop_fd);
    close(task->wake_fd);
    task->started = false;
}

void wp_task_sleep_until(struct wp_task *task, int64_t time) {
    int64_t deadline = task->deadline;
    struct pollfd sources[] = {{deadline ? -1 : task->stop_fd, POLLIN, 0},
                               {task->wake_fd, POLLIN, 0}};
    poll(sources, 2, wp_milliseconds_until(deadline ? WP_MIN(time, deadline) : time));
    eventfd_read(task->wake_fd, &(eventfd_t){0});
}

void wp_task_wake(struct wp_task *task) {
    eventfd_write(task->wake_fd, 1);
}
