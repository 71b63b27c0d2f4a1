#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { READ_CHUNK = 65536 };

int wp_file_read(const char *path, size_t limit, struct wp_buffer *out, struct wp_error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int code = fd < 0 ? errno : 0;
    for (size_t total = 0; !code;) {
        char *room = wp_buffer_reserve(out, READ_CHUNK);
        if (!room) {
            code = ENOMEM;
            break;
        }
        ssize_t got = read(fd, room, READ_CHUNK);
        if (got == 0)
            break;
        if (got < 0) {
            code = errno == EINTR ? 0 : errno;
            continue;
        }
        wp_buffer_commit(out, (size_t)got);
        if ((total += (size_t)got) > limit)
            code = EFBIG;
    }
    if (fd >= 0)
        close(fd);
    if (code == EFBIG)
        return wp_fail(error, code, "cannot read %s: it is over the limit of %zu bytes", path,
                       limit);
    return code ? wp_fail(error, code, "cannot read %s: %s", path, strerror(code)) : 0;
}

int wp_write_all(int fd, const void *bytes, size_t size) {
    for (const char *at = bytes; size;) {
        ssize_t written = write(fd, at, size);
        if (written < 0 && errno != EINTR)
            return -errno;
        if (written > 0) {
            at += written;
            size -= (size_t)written;
        }
    }
    return 0;
}

static int write_and_close(int fd, const void *bytes, size_t size) {
    if (fd < 0)
        return -errno;
    int result = wp_write_all(fd, bytes, size);
    if (close(fd) && !result && errno != EINTR)
        result = -errno;
    return result;
}

static int replace(const char *path, const void *bytes, size_t size) {
    /* Going over the limit would raise SIGXFSZ, which kills the process. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur)
        return -EFBIG;

    char target[PATH_MAX], temporary[PATH_MAX + 64];
    if (realpath(path, target)) /* write through a symbolic link, not over it */
        path = target;
    const char *slash = strrchr(path, '/');
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(temporary, sizeof temporary, "%.*s.wickprof-%d-%lx.tmp",
             slash ? (int)(slash + 1 - path) : 0, path, (int)getpid(), (long)now.tv_nsec);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    int result = write_and_close(fd, bytes, size);
    if (!result && rename(temporary, path))
        result = -errno;
    if (result)
        unlink(temporary);
    return result;
}

static int cannot_write(const char *path, int code, struct wp_error *error) {
    return wp_fail(error, code, "cannot write %s: %s", path, strerror(code));
}

int wp_file_write(const char *path, const void *bytes, size_t size, struct wp_error *error) {
    struct stat status;
    int result;
    if (!strcmp(path, "-"))
        result = wp_write_all(STDOUT_FILENO, bytes, size);
    else if (!stat(path, &status) && !S_ISREG(status.st_mode))
        result = write_and_close(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), bytes, size);
    else
        result = replace(path, bytes, size);
    return result ? cannot_write(path, -result, error) : 0;
}

int wp_file_check_writable(const char *path, struct wp_error *error) {
    if (!strcmp(path, "-"))
        return 0;
    struct stat status;
    if (!stat(path, &status)) {
        if (S_ISDIR(status.st_mode))
            return cannot_write(path, EISDIR, error);
        if (!S_ISREG(status.st_mode))
            return access(path, W_OK) ? cannot_write(path, errno, error) : 0;
    } else if (errno != ENOENT) {
        return cannot_write(path, errno, error);
    }
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    /* Permissions say too little (root, /proc), so try a file that never gets a name. */
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd >= 0) {
        close(fd);
        return 0;
    }
    if (errno != EOPNOTSUPP && errno != EISDIR)
        return cannot_write(path, errno, error);
    char probe[PATH_MAX + 32];
    snprintf(probe, sizeof probe, "%swickprof-XXXXXX", folder);
    if ((fd = mkostemp(probe, O_CLOEXEC)) < 0)
        return cannot_write(path, errno, error);
    unlink(probe);
    close(fd);
    return 0;
}
