#include "cli/common/input_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader/formats/input.h"

enum origin { NAMED, MATCHED, IN_FOLDER };
enum { HEAD_BYTES = 1024 };

/* What has such a name is meant to be a profile, so it is worth a warning if it is not one. */
static bool has_pprof_suffix(const char *path) {
    static const char *const patterns[] = {"*.pb.gz", "*.pb", "*.pprof", "*.pprof.gz"};
    for (size_t i = 0; i < WP_COUNT(patterns); i++)
        if (!fnmatch(patterns[i], path, FNM_CASEFOLD))
            return true;
    return false;
}

/* Returns whether the file looks like pprof. */
static bool read_head(struct wp_input_file *file) {
    char head[HEAD_BYTES];
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    ssize_t size = fd < 0 ? -1 : pread(fd, head, sizeof head, 0);
    if (fd >= 0)
        close(fd);
    file->has_outline = size > 0 && wp_outline_unpack(head, (size_t)size, &file->outline);
    return file->has_outline || (size > 0 && wp_input_looks_like_pprof(head, (size_t)size));
}

static int add_file(struct wp_input_files *files, const char *path, const struct stat *status,
                    enum origin origin, struct wp_error *error) {
    struct wp_input_file file = {.path = strdup(path),
                                 .is_named = origin == NAMED,
                                 .is_regular = S_ISREG(status->st_mode) && strcmp(path, "-") != 0};
    /* An empty file has nothing to lose, and may be the shell's for our own output. */
    if (S_ISREG(status->st_mode) && (status->st_size || origin == NAMED))
        file.device = status->st_dev, file.inode = status->st_ino;
    bool is_pprof = file.path && file.is_regular && read_head(&file);
    bool is_wanted = origin != IN_FOLDER || is_pprof || (file.is_regular && has_pprof_suffix(path));
    if (file.path && is_wanted && wp_vec_push(&files->list, file))
        return 0;
    free(file.path);
    return is_wanted ? wp_fail(error, ENOMEM, "out of memory") : 0;
}

/* A dump is written under a hidden name, and so is a copy that rsync has not finished. */
static int is_finished(const struct dirent *entry) {
    return entry->d_name[0] != '.' && fnmatch("*.tmp", entry->d_name, 0) != 0;
}

static int add_folder(struct wp_input_files *files, const char *folder, struct wp_error *error) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_finished, alphasort), result = 0;
    if (count < 0)
        return wp_fail(error, errno, "cannot read %s: %s", folder, strerror(errno));
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 2];
        struct stat status;
        snprintf(path, sizeof path, "%s%s%s", folder, slash, entries[i]->d_name);
        if (!result && !stat(path, &status))
            result = add_file(files, path, &status, IN_FOLDER, error);
        else if (!result && errno != ENOENT && errno != ELOOP)
            result = wp_fail(error, errno, "cannot read %s: %s", path, strerror(errno));
        free(entries[i]);
    }
    free(entries);
    return result;
}

static int add_matches(struct wp_input_files *files, const char *pattern, struct wp_error *error) {
    glob_t matches;
    int code = glob(pattern, 0, NULL, &matches), result = 0;
    if (code)
        result = code == GLOB_NOSPACE ? wp_fail(error, ENOMEM, "out of memory")
                                      : wp_fail(error, ENOENT, "no file matches %s", pattern);
    for (size_t i = 0; !result && i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        struct stat status;
        if (!stat(path, &status))
            result = S_ISDIR(status.st_mode) ? add_folder(files, path, error)
                                             : add_file(files, path, &status, MATCHED, error);
    }
    globfree(&matches);
    return result;
}

int wp_input_files_add(struct wp_input_files *files, const char *operand, struct wp_error *error) {
    struct stat status;
    bool exists = !(strcmp(operand, "-") ? stat(operand, &status) : fstat(STDIN_FILENO, &status));
    if (!exists && (errno != ENOENT || !strpbrk(operand, "*?[")))
        return wp_fail(error, errno, "cannot read %s: %s", operand, strerror(errno));
    if (exists && (!S_ISDIR(status.st_mode) || !strcmp(operand, "-")))
        return add_file(files, operand, &status, NAMED, error);
    size_t before = files->list.count;
    files->has_folder = true;
    int result = exists ? add_folder(files, operand, error) : add_matches(files, operand, error);
    if (!result && files->list.count == before)
        return wp_fail(error, ENOENT,
                       "%s has no pprof file in it; files of other formats, and other folders "
                       "within it, must be named",
                       operand);
    return result;
}

static int protect_from(const struct wp_input_files *files, const char *output,
                        struct wp_error *error) {
    struct stat status;
    bool is_piped = !strcmp(output, "-");
    if ((is_piped ? fstat(STDOUT_FILENO, &status) : stat(output, &status)) ||
        !S_ISREG(status.st_mode))
        return 0;
    for (size_t i = 0; i < files->list.count; i++) {
        const struct wp_input_file *file = &files->list.items[i];
        if (file->inode == status.st_ino && file->device == status.st_dev)
            return wp_fail(error, EINVAL, "%s would overwrite %s%s; choose another output",
                           is_piped ? "standard output" : output,
                           strcmp(file->path, "-") ? "the input " : "standard input",
                           strcmp(file->path, "-") ? file->path : "");
    }
    return 0;
}

int wp_input_files_protect(const struct wp_input_files *files, const struct wp_options *options,
                           struct wp_error *error) {
    WP_LIST_EACH (path, &options->output) {
        int result = protect_from(files, path, error);
        if (result)
            return result;
    }
    return protect_from(files, "-", error);
}

void wp_input_files_free(struct wp_input_files *files) {
    for (size_t i = 0; i < files->list.count; i++)
        free(files->list.items[i].path);
    free(files->list.items);
    *files = (struct wp_input_files){0};
}
