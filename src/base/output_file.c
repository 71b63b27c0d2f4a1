#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { MOST_LINKS = 40, PROC_FILE_SYSTEM = 0x9fa0 };

/* Where a name leads. */
struct target {
    enum { ABSENT, REGULAR, STREAM, DESCRIPTOR } kind;
    int fd, folder_fd; /* the second, unless -1, is what `path` and `folder` lead through */
    struct stat status;
    char path[PATH_MAX], folder[PATH_MAX];
};

static int descriptor_in(const char *path) {
    static const char *const streams[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/", "/proc/thread-self/fd/"};
    for (int fd = 0; fd < (int)WP_COUNT(streams); fd++)
        if (!strcmp(path, streams[fd]))
            return fd;
    for (size_t i = 0; i < WP_COUNT(folders); i++) {
        if (strncmp(path, folders[i], strlen(folders[i])) != 0)
            continue;
        const char *number = path + strlen(folders[i]);
        size_t digits = strspn(number, "0123456789");
        if (digits && digits < 10 && !number[digits])
            return (int)strtol(number, NULL, 10);
    }
    return strcmp(path, "-") ? -1 : STDOUT_FILENO;
}

/* The kernel's own rule for links in folders like /tmp, which readlink does not apply. */
static bool may_follow(const struct target *link, bool only_our_own) {
    struct stat folder;
    if (link->status.st_uid == geteuid() || link->status.st_uid == 0)
        return true;
    return !only_our_own && !stat(link->folder, &folder) &&
           (folder.st_uid == link->status.st_uid || (~folder.st_mode & (S_ISVTX | S_IWOTH)));
}

/* Returns 0 or a negative errno. */
static int follow_link(struct target *link) {
    char text[PATH_MAX];
    ssize_t length = readlink(link->path, text, sizeof text - 1);
    if (length < 0)
        return -errno;
    text[length] = '\0';
    if (link->folder_fd >= 0 && *text != '/') { /* back to a name that can be walked */
        char held[32];
        snprintf(held, sizeof held, "/proc/self/fd/%d", link->folder_fd);
        memset(link->folder, 0, sizeof link->folder);
        if ((length = readlink(held, link->folder, sizeof link->folder - 2)) < 0)
            return -errno;
        link->folder[length] = '/';
    }
    int size =
        snprintf(link->path, sizeof link->path, "%s%s", *text == '/' ? "" : link->folder, text);
    return size < (int)sizeof link->path ? 0 : -ENAMETOOLONG;
}

/* Opens `path` a step at a time, so that nothing can be swapped once it has been judged. A user's
 * link may lead only to a folder of that user's. It takes over `from`, and returns a descriptor or
 * a negative errno. */
static int open_folder(int from, char *path, int *links) {
    if (*path == '/') {
        close(from);
        from = open("/", O_PATH | O_CLOEXEC);
    }
    for (char *name; from >= 0 && (name = strsep(&path, "/"));) {
        struct stat link, folder;
        int next = openat(from, *name ? name : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (next < 0 || fstat(next, &link) || !S_ISLNK(link.st_mode)) {
            next = next < 0 ? -errno : next;
            close(from);
            from = next;
            continue;
        }
        char text[PATH_MAX] = "";
        bool is_read = ++*links < MOST_LINKS && readlinkat(next, "", text, sizeof text - 1) > 0;
        close(next);
        from = open_folder(from, text, links);
        if (from >= 0 &&
            (!is_read || (link.st_uid && (fstat(from, &folder) || folder.st_uid != link.st_uid)))) {
            close(from);
            return is_read ? -EACCES : -ELOOP;
        }
    }
    return from;
}

/* Root must not write wherever a process that has dropped root points it. */
static int hold_folder(struct target *target, const char *name) {
    char file[NAME_MAX + 1];
    if (snprintf(file, sizeof file, "%s", name) >= (int)sizeof file)
        return -ENAMETOOLONG;
    int fd = open_folder(open(".", O_PATH | O_CLOEXEC), target->folder, &(int){0});
    if (target->folder_fd >= 0)
        close(target->folder_fd);
    target->folder_fd = WP_MAX(fd, -1);
    snprintf(target->folder, sizeof target->folder, "/proc/self/fd/%d/", fd);
    snprintf(target->path, sizeof target->path, "/proc/self/fd/%d/%s", fd, file);
    return WP_MIN(fd, 0);
}

static int find_target(const char *path, bool only_our_links, struct target *target) {
    *target = (struct target){.kind = ABSENT, .folder_fd = -1};
    if (snprintf(target->path, sizeof target->path, "%s", path) >= (int)sizeof target->path)
        return -ENAMETOOLONG;
    for (int links = 0; links < MOST_LINKS; links++) {
        if ((target->fd = descriptor_in(target->path)) >= 0) {
            target->kind = DESCRIPTOR;
            return 0;
        }
        const char *slash = strrchr(target->path, '/');
        snprintf(target->folder, sizeof target->folder, "%.*s",
                 slash ? (int)(slash + 1 - target->path) : 2, slash ? target->path : "./");
        int result = only_our_links && !geteuid()
                         ? hold_folder(target, slash ? slash + 1 : target->path)
                         : 0;
        if (result)
            return result;
        if (lstat(target->path, &target->status))
            return errno == ENOENT ? 0 : -errno;
        mode_t mode = target->status.st_mode;
        struct statfs system;
        /* A link in /proc names an open file, whose holder would go on writing to the old one. */
        if (!S_ISLNK(mode) ||
            (!statfs(target->folder, &system) && system.f_type == PROC_FILE_SYSTEM)) {
            target->kind = S_ISREG(mode) ? REGULAR : STREAM;
            return S_ISDIR(mode) ? -EISDIR : 0;
        }
        if ((result = may_follow(target, only_our_links) ? follow_link(target) : -EACCES))
            return result;
    }
    return -ELOOP;
}

int wp_file_descriptor_named(const char *path) {
    struct target target;
    return !find_target(path, false, &target) && target.kind == DESCRIPTOR ? target.fd : -1;
}

static int write_and_close(int fd, const void *bytes, size_t size) {
    if (fd < 0)
        return fd;
    int result = wp_write_all(fd, bytes, size);
    if (close(fd) && !result && errno != EINTR)
        result = -errno;
    return result;
}

/* Only root can give a file away. If the group cannot be kept, it gets no rights. */
static void copy_rights(const struct target *old, int fd) {
    static const char list_name[] = "system.posix_acl_access";
    char list[4096];
    mode_t mode = old->status.st_mode & 0777;
    ssize_t size = getxattr(old->path, list_name, list, sizeof list);
    if (size > 0)
        fsetxattr(fd, list_name, list, (size_t)size, 0);
    if (fchown(fd, old->status.st_uid, old->status.st_gid) && fchown(fd, -1, old->status.st_gid))
        mode &= ~(mode_t)S_IRWXG;
    fchmod(fd, mode);
}

static int replace(const struct target *target, const struct wp_file_owner *owner,
                   const void *bytes, size_t size) {
    char temporary[PATH_MAX + 64];
    snprintf(temporary, sizeof temporary, "%s.wickprof-%d-%lx.tmp", target->folder, (int)getpid(),
             (unsigned long)(wp_now() % WP_SECOND));
    bool is_masked = owner && owner->umask >= 0;
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  target->kind == REGULAR || is_masked ? 0600 : 0666);
    if (fd < 0)
        return -errno;
    if (target->kind == REGULAR)
        copy_rights(target, fd);
    else if (owner && fchown(fd, owner->user, owner->group))
        errno = 0; /* it stays ours */
    if (is_masked && target->kind != REGULAR)
        fchmod(fd, 0666 & ~(mode_t)owner->umask);
    int result = write_and_close(fd, bytes, size);
    if (!result && rename(temporary, target->path))
        result = -errno;
    if (result)
        unlink(temporary);
    return result;
}

static int write_regular(const struct target *target, const struct wp_file_owner *owner,
                         const void *bytes, size_t size) {
    /* Going over the limit would raise SIGXFSZ, which kills the process. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur)
        return -EFBIG;
    int result = replace(target, owner, bytes, size);
    /* A file may be writable where it cannot be replaced: mounted by itself, or in a closed folder.
     */
    if (target->kind != REGULAR || owner ||
        (result != -EBUSY && result != -EACCES && result != -EPERM))
        return result;
    int fd = open(target->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    return fd < 0 ? result : write_and_close(fd, bytes, size);
}

static int cannot_write(const char *path, int result, struct wp_error *error) {
    return !result ? 0
                   : wp_fail(error, -result, "cannot write %s: %s", path,
                             result == -ETIMEDOUT ? "nothing is reading it" : strerror(-result));
}

int wp_file_write_for(const struct wp_file_owner *owner, const char *path, const void *bytes,
                      size_t size, struct wp_error *error) {
    struct target target;
    int result = find_target(path, owner, &target);
    if (!result && owner && owner->chose_name && owner->user != geteuid() &&
        target.kind != ABSENT && target.status.st_uid != owner->user)
        result = -EACCES;
    if (!result && target.kind == DESCRIPTOR)
        result = wp_write_all(target.fd, bytes, size);
    else if (!result && target.kind == STREAM)
        result = write_and_close(wp_file_open_stream(target.path, S_ISLNK(target.status.st_mode)),
                                 bytes, size);
    else if (!result)
        result = write_regular(&target, owner, bytes, size);
    if (target.folder_fd >= 0)
        close(target.folder_fd);
    return cannot_write(path, result, error);
}

int wp_file_write(const char *path, const void *bytes, size_t size, struct wp_error *error) {
    return wp_file_write_for(NULL, path, bytes, size, error);
}

/* Permissions say too little (root, /proc), so try a file that never gets a name. */
static int try_folder(const char *folder) {
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
        char probe[PATH_MAX + 32];
        snprintf(probe, sizeof probe, "%s.wickprof-XXXXXX", folder);
        if ((fd = mkostemp(probe, O_CLOEXEC)) >= 0)
            unlink(probe);
    }
    return fd < 0 ? -errno : close(fd);
}

static int check_target(const struct target *target) {
    if (target->kind == DESCRIPTOR) {
        int flags = fcntl(target->fd, F_GETFL);
        return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? -EBADF : 0;
    }
    if (target->kind != ABSENT && !access(target->path, W_OK))
        return 0;
    return target->kind == STREAM ? -errno : try_folder(target->folder);
}

int wp_file_check_writable(const char *path, struct wp_error *error) {
    struct target target;
    return cannot_write(path, find_target(path, false, &target) ?: check_target(&target), error);
}
