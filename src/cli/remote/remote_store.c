#include "cli/remote/remote_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory_map.h"
#include "base/pages.h"
#include "cli/common/processes.h"
#include "store/snapshot.h"

static int explain_refusal(pid_t pid, struct wp_error *error) {
    struct wp_buffer scope = {0};
    wp_file_read("/proc/sys/kernel/yama/ptrace_scope", 16, &scope, NULL);
    char level = scope.size ? scope.data[0] : '0';
    wp_buffer_free(&scope);
    char cause[160] = "it is not dumpable, as after a change of user or PR_SET_DUMPABLE, or it has "
                      "capabilities that we lack";
    if (level != '0')
        snprintf(cause, sizeof cause, "kernel.yama.ptrace_scope is %c", level);
    return wp_fail(error, EPERM,
                   "the kernel's ptrace rules do not let us read the memory of process %d: %s. Use "
                   "sudo, send it the dump signal, or start it under `wickprof run`",
                   (int)pid, cause);
}

static int fail_to_open(pid_t pid, int code, struct wp_error *error) {
    if (code == EACCES || code == EPERM)
        return explain_refusal(pid, error);
    return wp_fail(error, code, "cannot read process %d: %s", (int)pid, strerror(code));
}

static int find_store(struct wp_remote_store *remote, struct wp_error *error) {
    struct wp_memory_map map;
    int result = wp_memory_map_read(remote->pid, &map);
    const struct wp_area *store = wp_area_named(&map, "/memfd:" WP_STORE_NAME);
    if (result) {
        result = fail_to_open(remote->pid, -result, error);
    } else if (store) {
        remote->address = store->start;
        remote->size = (size_t)WP_MIN(store->end - store->start, (uint64_t)WP_STORE_MAX_SIZE);
        if (remote->size <= (size_t)getpagesize()) /* as a collector keeps another's */
            result = wp_fail(error, EAGAIN,
                             "process %d is a collector, and none of its programs has the library "
                             "just now, as during an exec; try again",
                             (int)remote->pid);
    } else if (wp_area_named(&map, "libwickprof.so")) {
        result =
            wp_fail(error, ENODATA,
                    "process %d has libwickprof.so but has not started recording, or its limit "
                    "on file size is below max_memory; `wickprof attach %d` records it",
                    (int)remote->pid, (int)remote->pid);
    } else {
        result = wp_fail(error, ENODATA,
                         "process %d does not have libwickprof.so; record it with `wickprof attach "
                         "%d`, or start it under `wickprof run` or with LD_PRELOAD",
                         (int)remote->pid, (int)remote->pid);
    }
    wp_memory_map_free(&map);
    return result;
}

static int fetch(size_t offset, size_t size, void *context) {
    const struct wp_remote_store *remote = context;
    for (ssize_t got; size; offset += (size_t)got, size -= (size_t)got)
        if ((got = pread(remote->memory, (char *)remote->mirror + offset, size,
                         (off_t)(remote->address + offset))) <= 0)
            return -ESRCH;
    return 0;
}

int wp_remote_store_update(struct wp_remote_store *remote, struct wp_error *error) {
    struct wp_error cause = {"it has ended"};
    int result = wp_snapshot_mirror(remote->mirror, remote->size, fetch, remote, &cause);
    return result
               ? wp_fail(error, -result, "cannot read process %d: %s", (int)remote->pid, cause.text)
               : 0;
}

int wp_remote_store_open(struct wp_remote_store *remote, pid_t pid, struct wp_error *error) {
    char path[64];
    wp_process_memory_file(pid, "mem", path);
    *remote = (struct wp_remote_store){.pid = pid, .memory = -1};
    int result = find_store(remote, error);
    if (!result && (remote->memory = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        result = fail_to_open(pid, errno, error);
    if (!result && !(remote->mirror = wp_pages_private(NULL, remote->size)))
        result = wp_fail(error, ENOMEM, "there is not enough memory");
    if (result || (result = wp_remote_store_update(remote, error)))
        wp_remote_store_close(remote);
    return result;
}

void wp_remote_store_close(struct wp_remote_store *remote) {
    if (remote->mirror)
        wp_pages_free(remote->mirror, remote->size);
    if (remote->memory >= 0)
        close(remote->memory);
    *remote = (struct wp_remote_store){.memory = -1};
}
