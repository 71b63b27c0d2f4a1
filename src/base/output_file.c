#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"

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

/* A new file often gets the inode of one that has just gone. */
static uint64_t version_of(const struct stat *file) {
    uint64_t facts[] = {file->st_dev, file->st_ino, (uint64_t)file->st_size,
                        wp_nanoseconds(file->st_mtim)};
    return wp_hash_bytes(0, facts, sizeof facts);
}

static int position_among(const struct wp_own_files *own, const struct stat *file) {
    uint64_t version = version_of(file);
    for (int i = 0; own && i < (int)WP_COUNT(own->versions); i++)
        if (own->versions[i] == version)
            return i;
    return -1;
}

bool wp_own_files_has(const struct wp_own_files *own, const struct stat *file) {
    return position_among(own, file) >= 0;
}

void wp_own_files_add(struct wp_own_files *own, const struct stat *file) {
    own->versions[own->next++ % WP_COUNT(own->versions)] = version_of(file);
}

static void note_written(struct wp_own_files *own, const struct target *old,
                         const struct stat *file) {
    int position = old->kind == REGULAR ? position_among(own, &old->status) : -1;
    if (position >= 0)
        own->versions[position] = version_of(file);
    else if (own)
        wp_own_files_add(own, file);
}

static bool spares_any(const struct wp_file_terms *terms) {
    return terms->spares_all || terms->spares_since;
}

static bool holds_anothers_bytes(const struct target *target, const struct wp_file_terms *terms) {
    return target->kind == REGULAR && target->status.st_size &&
           !wp_own_files_has(terms->own, &target->status);
}

static bool must_stay(const struct target *target, const struct wp_file_terms *terms) {
    if (terms->spares_all)
        return target->kind == REGULAR && !wp_own_files_has(terms->own, &target->status);
    return terms->spares_since && holds_anothers_bytes(target, terms) &&
           wp_nanoseconds(target->status.st_mtim) > terms->spares_since;
}

/* Of two runs that have judged the same file, only one may replace it. *lock is for the caller to
 * let go of; a file that cannot be locked at all goes without. */
static int claim(const struct target *target, int *lock) {
    struct stat now;
    *lock = open(target->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    /* The flock command makes an empty file, and may hold it around the whole run. */
    bool is_busy = *lock >= 0 && flock(*lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK &&
                   target->status.st_size;
    bool has_changed = lstat(target->path, &now) || version_of(&now) != version_of(&target->status);
    return is_busy || has_changed ? -EEXIST : 0;
}

/* A link, unlike a rename, fails if the name is taken. */
static int rename_if_free(const char *from, const char *to) {
    if (!linkat(AT_FDCWD, from, AT_FDCWD, to, 0)) {
        unlink(from);
        return 0;
    }
    /* This file system may have no links. */
    int fd = errno == EEXIST ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    close(fd);
    return rename(from, to) ? -errno : 0;
}

static int put_in_place(const char *temporary, const struct target *target,
                        const struct wp_file_terms *terms) {
    bool is_free = target->kind == ABSENT;
    if (terms->moves_aside && holds_anothers_bytes(target, terms)) {
        char aside[PATH_MAX + sizeof WP_ASIDE_SUFFIX];
        snprintf(aside, sizeof aside, "%s" WP_ASIDE_SUFFIX, target->path);
        if (rename(target->path, aside))
            return -EEXIST;
        is_free = true;
    }
    if (is_free && spares_any(terms))
        return rename_if_free(temporary, target->path);
    return rename(temporary, target->path) ? -errno : 0;
}

static int replace(const struct target *target, const struct wp_file_terms *terms,
                   const void *bytes, size_t size, struct stat *written) {
    const struct wp_file_owner *owner = terms->owner;
    char temporary[PATH_MAX + 64];
    snprintf(temporary, sizeof temporary, "%s.wickprof-%d-%lx.tmp", target->folder, (int)getpid(),
             (unsigned long)(wp_now() % WP_SECOND));
    bool is_masked = owner && owner->umask >= 0 && !terms->is_private;
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  target->kind == REGULAR || is_masked || terms->is_private ? 0600 : 0666);
    if (fd < 0)
        return -errno;
    if (target->kind == REGULAR)
        copy_rights(target, fd);
    else if (owner && fchown(fd, owner->user, owner->group))
        errno = 0; /* it stays ours */
    if (is_masked && target->kind != REGULAR)
        fchmod(fd, 0666 & ~(mode_t)owner->umask);
    int result = write_and_close(fd, bytes, size);
    /* After the close, until which a network file system may still change the time. */
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, wp_timespec(terms->modified)};
    if (!result && terms->modified)
        utimensat(AT_FDCWD, temporary, times, AT_SYMLINK_NOFOLLOW);
    if (!result)
        result = lstat(temporary, written) ? -errno : put_in_place(temporary, target, terms);
    if (result)
        unlink(temporary);
    return result;
}

/* A file may be writable where it cannot be replaced: mounted by itself, or in a closed folder. */
static int replace_or_overwrite(const struct target *target, const struct wp_file_terms *terms,
                                const void *bytes, size_t size, struct stat *written) {
    int result = replace(target, terms, bytes, size, written);
    if (target->kind != REGULAR || terms->owner ||
        (result != -EBUSY && result != -EACCES && result != -EPERM))
        return result;
    if (terms->moves_aside && holds_anothers_bytes(target, terms))
        return -EEXIST;
    int fd = open(target->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && !(result = write_and_close(fd, bytes, size)))
        lstat(target->path, written);
    return result;
}

static int write_regular(const struct target *target, const struct wp_file_terms *terms,
                         const void *bytes, size_t size) {
    /* Going over the limit would raise SIGXFSZ, which kills the process. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur)
        return -EFBIG;
    struct stat written = {0};
    int lock = -1;
    int result = target->kind == REGULAR && terms->spares_since ? claim(target, &lock) : 0;
    if (!result && !(result = replace_or_overwrite(target, terms, bytes, size, &written)))
        note_written(terms->own, target, &written);
    if (lock >= 0) {
        flock(lock, LOCK_UN); /* a child that was forked meanwhile shares it */
        close(lock);
    }
    return result;
}

static int cannot_write(const char *path, int result, struct wp_error *error) {
    return !result
               ? 0
               : wp_fail(error, -result, "cannot write %s: %s", path,
                         result == -ETIMEDOUT ? "nothing is reading it" : wp_error_text(-result));
}

static bool is_other_than_a_file(const char *path) {
    struct stat status;
    return !lstat(path, &status) && !S_ISREG(status.st_mode);
}

int wp_file_write_on(const struct wp_file_terms *terms, const char *path, const void *bytes,
                     size_t size, struct wp_error *error) {
    const struct wp_file_owner *owner = terms->owner;
    if (terms->is_private && is_other_than_a_file(path))
        return cannot_write(path, -EEXIST, error);
    struct target target;
    int result = find_target(path, owner, &target);
    if (!result && (must_stay(&target, terms) ||
                    (terms->is_private && target.kind != ABSENT && target.kind != REGULAR)))
        result = -EEXIST;
    if (!result && owner && owner->chose_name && owner->user != geteuid() &&
        target.kind != ABSENT && target.status.st_uid != owner->user)
        result = -EACCES;
    if (!result && target.kind == DESCRIPTOR)
        result = wp_write_all(target.fd, bytes, size);
    else if (!result && target.kind == STREAM)
        result = write_and_close(wp_file_open_stream(target.path, S_ISLNK(target.status.st_mode)),
                                 bytes, size);
    else if (!result)
        result = write_regular(&target, terms, bytes, size);
    if (target.folder_fd >= 0)
        close(target.folder_fd);
    return cannot_write(path, result, error);
}

int wp_file_write(const char *path, const void *bytes, size_t size, struct wp_error *error) {
    return wp_file_write_on(&(struct wp_file_terms){0}, path, bytes, size, error);
}

int wp_file_open_folder_of(const struct wp_file_owner *owner, const char *path) {
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    int held = owner && !geteuid() ? open_folder(open(".", O_PATH | O_CLOEXEC), folder, &(int){0})
                                   : open(folder, O_PATH | O_CLOEXEC);
    if (held < 0)
        return -1;
    int fd = openat(held, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    close(held);
    return fd;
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

bool wp_file_is_input(const char *output, const char *input) {
    struct stat out, in;
    return wp_file_descriptor_named(output) < 0 && !stat(output, &out) && S_ISREG(out.st_mode) &&
           !(strcmp(input, "-") ? stat(input, &in) : fstat(STDIN_FILENO, &in)) &&
           out.st_dev == in.st_dev && out.st_ino == in.st_ino;
}
