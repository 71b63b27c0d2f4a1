#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/patience.h"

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
    if (!code || !error)
        return -code;
    if (code == EFBIG)
        return wp_fail(error, code, "cannot read %s: it is over the limit of %zu bytes", path,
                       limit);
    return wp_fail(error, code, "cannot read %s: %s", path, wp_error_text(code));
}

/* Waits a moment for a reader, and says whether it is still worth trying. */
static bool wait_for_reader(int fd, uint64_t since) {
    enum { MOMENT_MS = 20 };
    return poll(&(struct pollfd){fd, POLLOUT, 0}, 1, MOMENT_MS) > 0 ||
           wp_now() - since < wp_patience;
}

int wp_write_all(int fd, const void *bytes, size_t size) {
    /* The descriptor may be shared, so it stays blocking, and gets only what it has room for. */
    struct stat status;
    bool may_block = !fstat(fd, &status) && !S_ISREG(status.st_mode);
    uint64_t since = wp_now();
    for (const char *at = bytes; size;) {
        if (may_block && poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 0) == 0) {
            if (!wait_for_reader(fd, since))
                return -ETIMEDOUT;
            continue;
        }
        ssize_t written = write(fd, at, may_block ? WP_MIN(size, (size_t)PIPE_BUF) : size);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return -errno;
        if (written > 0) {
            at += written;
            size -= (size_t)written;
            since = wp_now();
        }
    }
    return 0;
}

int wp_file_open_stream(const char *path, bool follows_link) {
    int flags = O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
    struct stat status;
    for (uint64_t since = wp_now();;) {
        int fd = open(path, follows_link ? flags : flags | O_NOFOLLOW), code = errno;
        if (fd >= 0 || code != ENXIO || stat(path, &status) || !S_ISFIFO(status.st_mode))
            return fd >= 0 ? fd : -code;
        if (!wait_for_reader(-1, since))
            return -ETIMEDOUT;
    }
}
