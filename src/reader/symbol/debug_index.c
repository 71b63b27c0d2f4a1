#include "reader/symbol/debug_index.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "reader/symbol/elf_file.h"

enum { MOST_FILES = 50000, DEEPEST_FOLDER = 16 };

/* A collector may outlive many releases. */
#define LIFETIME (60 * WP_SECOND)

struct scan {
    struct wp_buffer *entries;
    size_t files;
    char path[PATH_MAX];
};

static void add_file(struct scan *scan) {
    struct stat status;
    int fd = wp_open_regular(scan->path, 0, &status);
    if (fd < 0)
        return;
    struct wp_elf elf;
    int result = wp_elf_open_fd(&elf, fd, (uint64_t)status.st_size) ?: wp_elf_read_sections(&elf);
    if (!result && *elf.build_id) {
        wp_buffer_append(scan->entries, elf.build_id, strlen(elf.build_id) + 1);
        wp_buffer_append(scan->entries, scan->path, strlen(scan->path) + 1);
    }
    scan->entries->failed |= result == -ENOMEM;
    wp_elf_close(&elf);
    close(fd);
}

/* Inside a folder, links to other folders are not followed: they could lead anywhere. */
static void add_all(struct scan *scan, int depth) {
    struct stat status;
    scan->files++;
    if ((depth ? lstat : stat)(scan->path, &status) || !S_ISDIR(status.st_mode)) {
        add_file(scan);
        return;
    }
    size_t length = strlen(scan->path), room = sizeof scan->path - length;
    DIR *folder = depth < DEEPEST_FOLDER ? opendir(scan->path) : NULL;
    for (const struct dirent *entry;
         folder && scan->files <= MOST_FILES && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            (size_t)snprintf(scan->path + length, room, "/%s", entry->d_name) < room)
            add_all(scan, depth + 1);
    if (folder)
        closedir(folder);
}

static void make(struct wp_debug_index *index, const struct wp_list *folders) {
    wp_buffer_free(&index->entries);
    index->entries = (struct wp_buffer){0};
    WP_LIST_EACH (folder, folders) {
        struct scan scan = {.entries = &index->entries};
        snprintf(scan.path, sizeof scan.path, "%s", folder);
        add_all(&scan, 0);
        if (scan.files > MOST_FILES && !index->made_at)
            wp_log(WP_LOG_WARNING,
                   "only the first %d files in %s are searched by build id; give a smaller folder",
                   MOST_FILES, folder);
    }
    index->made_at = wp_now();
}

static const char *after(const char *text) {
    return text + strlen(text) + 1;
}

const char *wp_debug_index_next(struct wp_debug_index *index, const struct wp_list *folders,
                                const char *build_id, const char *previous) {
    if (!*build_id || !folders->size)
        return NULL;
    const struct wp_buffer *entries = &index->entries;
    if (!previous && (!index->made_at || entries->failed || wp_now() - index->made_at > LIFETIME))
        make(index, folders);
    if (entries->failed || !entries->size)
        return NULL;
    for (const char *id = previous ? after(previous) : entries->data;
         id < entries->data + entries->size; id = after(after(id)))
        if (!strcasecmp(id, build_id))
            return after(id);
    return NULL;
}
