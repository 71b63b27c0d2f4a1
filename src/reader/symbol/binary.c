#include "reader/symbol/binary.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory_map.h"
#include "reader/symbol/perf_map.h"
#include "reader/symbol/vdso.h"

#define DELETED " (deleted)"

const char *wp_binary_name(const struct wp_binary *module) {
    const char *slash = strrchr(module->path, '/');
    return slash ? slash + 1 : module->path;
}

static bool is_right_build(const struct wp_binary *module, const struct wp_elf *elf) {
    return !*module->build_id || !strcasecmp(module->build_id, elf->build_id);
}

/* Of all the places tried, the user hears of the most telling. */
static bool note_problem(struct wp_binary *module, int result) {
    if (result && module->problem != ENOMEM &&
        (!module->problem || module->problem == ENOENT || result == -ESTALE || result == -ENOMEM))
        module->problem = -result;
    return !result;
}

static int adopt(struct wp_binary *module, int fd, const struct stat *status) {
    struct wp_elf elf;
    int result = wp_elf_open_fd(&elf, fd, (uint64_t)status->st_size);
    if (!result && !is_right_build(module, &elf))
        result = -ESTALE;
    if (!result)
        result = wp_image_map(&module->binary, fd, (uint64_t)status->st_size);
    module->fingerprint = elf.fingerprint;
    module->device = status->st_dev;
    module->inode = status->st_ino;
    module->modified = status->st_mtim;
    wp_elf_close(&elf);
    return result;
}

bool wp_binary_try(struct wp_binary *module, const char *path) {
    struct stat status;
    int fd = wp_open_regular(path, 0, &status);
    if (fd < 0)
        return note_problem(module, fd);
    int result = adopt(module, fd, &status);
    close(fd);
    return note_problem(module, result);
}

/* Says whether `text` is the module's path as /proc shows it. */
static bool is_own_path(const struct wp_binary *module, const char *text) {
    size_t length = strlen(module->path);
    return !strncmp(text, module->path, length) &&
           (!text[length] || !strcmp(text + length, DELETED));
}

static bool leads_to_module(const struct wp_binary *module, const char *link) {
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof target - 1);
    target[length > 0 ? length : 0] = '\0';
    return is_own_path(module, target);
}

static bool try_executable(struct wp_binary *module, pid_t pid, struct wp_buffer *path) {
    const char *link = wp_path(path, "/proc/%d/exe", (int)pid);
    return leads_to_module(module, link) && wp_binary_try(module, link);
}

/* A descriptor may be any file's, and without a build id only its name tells. */
static bool may_be_module(const struct wp_binary *module, int fd) {
    char link[48];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", fd);
    return *module->build_id || leads_to_module(module, link);
}

static void try_descriptors(struct wp_binary *module, pid_t pid, struct wp_buffer *path) {
    DIR *folder = opendir(wp_path(path, "/proc/%d/fd", (int)pid));
    for (const struct dirent *entry;
         folder && !module->binary.bytes && (entry = readdir(folder));) {
        const char *link = wp_path(path, "/proc/%d/fd/%s", (int)pid, entry->d_name);
        if (leads_to_module(module, link))
            wp_binary_try(module, link);
    }
    if (folder)
        closedir(folder);
}

/* Says whether the process has the file mapped but deleted, as a memfd always is. Then it tries to
 * reach it through the mapping, which takes privileges, or through a descriptor. */
static bool try_deleted(struct wp_binary *module, pid_t pid, struct wp_buffer *path) {
    struct wp_memory_map map;
    bool deleted = false;
    wp_memory_map_read(pid, &map);
    for (size_t i = 0; !deleted && i < map.areas.count; i++) {
        const struct wp_area *area = &map.areas.items[i];
        if (!is_own_path(module, area->name) || !strstr(area->name, DELETED))
            continue;
        deleted = true;
        note_problem(module, -ESTALE);
        wp_binary_try(module, wp_path(path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)pid,
                                      area->start, area->end));
    }
    wp_memory_map_free(&map);
    if (deleted && !module->binary.bytes)
        try_descriptors(module, pid, path);
    return deleted;
}

static void pin_for_process(struct wp_binary *module, pid_t pid, struct wp_buffer *path) {
    /* Without a build id, nothing else would tell the file from its replacement. */
    bool has_id = *module->build_id;
    if (!has_id && (try_executable(module, pid, path) || try_deleted(module, pid, path)))
        return;
    if (wp_binary_try(module, wp_path(path, "/proc/%d/root/%s", (int)pid, module->path)) ||
        wp_binary_try(module, module->path))
        return;
    if (has_id && !try_executable(module, pid, path))
        try_deleted(module, pid, path);
}

static bool is_same_file(const struct wp_binary *module, const struct stat *status) {
    return status->st_dev == module->device && status->st_ino == module->inode;
}

static void drop_binary(struct wp_binary *module) {
    wp_image_free(&module->binary);
    module->problem = ESTALE;
    module->ambiguous = !*module->build_id;
}

void wp_binary_pin(struct wp_binary *module, pid_t pid, int fd) {
    struct stat status;
    if (fd >= 0 && !may_be_module(module, fd))
        fd = -1;
    if (module->binary.bytes && !*module->build_id && fd >= 0 && !fstat(fd, &status) &&
        !is_same_file(module, &status))
        drop_binary(module);
    if (module->binary.bytes || module->ambiguous || !strcmp(module->path, WP_VDSO))
        return;
    struct wp_buffer path = {0};
    if (wp_perf_map_is(module->path)) {
        if (pid && !stat(wp_path(&path, "/proc/%d", (int)pid), &status)) {
            module->pid = pid;
            module->owner = status.st_uid;
        }
    } else if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
               !note_problem(module, adopt(module, fd, &status))) {
        if (pid)
            pin_for_process(module, pid, &path);
        else
            wp_binary_try(module, module->path);
    }
    wp_buffer_free(&path);
}

static int open_vdso(const struct wp_binary *module, struct wp_elf *elf) {
    int result = wp_vdso_open(elf);
    if (result || is_right_build(module, elf))
        return result;
    wp_elf_close(elf);
    return -ESTALE;
}

static bool was_overwritten(const struct wp_binary *module, const struct wp_elf *elf) {
    struct stat now;
    if (*module->build_id)
        return !is_right_build(module, elf);
    return elf->fingerprint != module->fingerprint ||
           (!stat(module->path, &now) && is_same_file(module, &now) &&
            (now.st_mtim.tv_sec != module->modified.tv_sec ||
             now.st_mtim.tv_nsec != module->modified.tv_nsec));
}

static int open_binary(struct wp_binary *module, struct wp_elf *elf) {
    int result = wp_elf_open(elf, &module->binary);
    if (result == -ENOMEM || (!result && !was_overwritten(module, elf)))
        return result;
    wp_elf_close(elf);
    drop_binary(module);
    return -ESTALE;
}

static bool try_folders(struct wp_binary *module, const struct wp_list *folders) {
    const char *id = module->build_id;
    struct wp_buffer path = {0};
    bool found = false;
    WP_LIST_EACH (folder, folders) {
        found =
            found ||
            (strlen(id) > 2 &&
             wp_binary_try(module, wp_path(&path, "%s/.build-id/%.2s/%s", folder, id, id + 2))) ||
            wp_binary_try(module, wp_path(&path, "%s/%s", folder, module->path)) ||
            wp_binary_try(module, wp_path(&path, "%s/%s", folder, wp_binary_name(module))) ||
            (!strcmp(basename(folder), wp_binary_name(module)) && wp_binary_try(module, folder));
    }
    module->is_given = found;
    note_problem(module, path.failed ? -ENOMEM : 0);
    wp_buffer_free(&path);
    return found;
}

int wp_binary_open(struct wp_binary *module, const struct wp_list *folders, struct wp_elf *elf) {
    *elf = (struct wp_elf){0};
    if (!strcmp(module->path, WP_VDSO))
        return open_vdso(module, elf);
    int result = module->binary.bytes ? open_binary(module, elf) : -ESTALE;
    if (result != -ESTALE)
        return result;
    /* Once a file with no build id has changed, no file can be told to be the right one. */
    if (!*module->build_id && module->problem == ESTALE)
        return -ESTALE;
    module->problem = 0;
    /* With no build id to tell them apart, the user's word goes before what is in its place now. */
    if (*module->build_id ? wp_binary_try(module, module->path) || try_folders(module, folders)
                          : try_folders(module, folders) || wp_binary_try(module, module->path))
        return open_binary(module, elf);
    return -module->problem;
}
