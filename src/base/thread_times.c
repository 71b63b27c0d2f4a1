#include "base/thread_times.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/syscall.h"

bool wp_thread_file(pid_t pid, pid_t tid, const char *name, char *text, size_t size) {
    char path[64];
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", (int)pid, (int)tid, name);
    else
        snprintf(path, sizeof path, "/proc/self/task/%d/%s", (int)tid, name);
    long fd = wp_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = fd < 0 ? -1 : wp_syscall(SYS_read, fd, text, size - 1);
    if (fd >= 0)
        wp_syscall(SYS_close, fd);
    text[length > 0 ? length - (text[length - 1] == '\n') : 0] = '\0';
    return length > 0;
}

bool wp_thread_times(pid_t pid, pid_t tid, struct wp_thread_times *times) {
    char text[80], *at = text;
    wp_thread_file(pid, tid, "schedstat", text, sizeof text);
    times->ran = strtoull(at, &at, 10);
    times->queued = strtoull(at, &at, 10);
    times->turns = strtoull(at, &at, 10);
    return times->turns;
}

enum wp_sight wp_thread_sight(pid_t pid, pid_t tid, struct wp_sleep_call *call) {
    char text[512], *at;
    if (!wp_thread_file(pid, tid, "syscall", text, sizeof text)) {
        at = wp_thread_file(pid, tid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
        return at && at[1] && !strchr("RZX", at[2]) ? WP_SEEN_ASLEEP_SOMEWHERE : WP_SEEN_AWAKE;
    }
    *call = (struct wp_sleep_call){.number = strtol(text, &at, 10)};
    for (size_t i = 0; call->number >= 0 && i < WP_COUNT(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return call->pc ? WP_SEEN_ASLEEP : WP_SEEN_AWAKE; /* one that has ended has no registers */
}

uint64_t wp_sleep_debt_update(struct wp_sleep_debt *debt, const struct wp_thread_times *times,
                              uint64_t now) {
    enum { SLIGHT_PART = 8 };
    int64_t passed = (int64_t)(now - debt->looked_at);
    int64_t queued = WP_MAX((int64_t)(times->queued - debt->times.queued), (int64_t)0);
    int64_t ran = (int64_t)(times->ran - debt->times.ran);
    int64_t rest = passed - ran - queued;
    if (!times->turns) /* then nothing tells sleep from work but the looks */
        debt->owed = passed;
    else if (llabs(rest) < ran / SLIGHT_PART)
        debt->doubtful = WP_MIN(debt->doubtful + rest, passed);
    else
        debt->owed += rest;
    debt->times = *times;
    debt->looked_at = now;
    return (uint64_t)queued;
}

uint64_t wp_sleep_debt_take(struct wp_sleep_debt *debt) {
    int64_t owed = debt->owed + debt->doubtful;
    debt->owed = debt->doubtful = 0;
    return (uint64_t)WP_MAX(owed, (int64_t)0);
}
