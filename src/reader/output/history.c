#include "reader/output/history.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"

struct wp_past_dump {
    uint64_t time, size;
    size_t name; /* its place in `names` */
    int folder;
};

static uint64_t hash_text(uint64_t seed, const char *text) {
    return wp_hash_bytes(seed, text, strlen(text));
}

/* Two services may share a folder and a pattern with %e, and each have limits of its own. */
static uint64_t series_of(const char *pattern, const char *program) {
    return hash_text(wp_output_has(pattern, 'e') ? hash_text(0, program) : 0, basename(pattern));
}

/* A sum, so that however many dumps another series has, none gets one of ours by chance. It is
 * never 0, which is what a coarse clock gives. */
static uint64_t mark_of(uint64_t series, const char *name, uint64_t size) {
    const uint64_t marks = WP_MILLISECOND - 1;
    return 1 + (series % marks + hash_text(size, name) % marks) % marks;
}

uint64_t wp_history_mark(const char *pattern, const char *program, const char *path, size_t size) {
    uint64_t last_millisecond = (wp_clock(CLOCK_REALTIME) / WP_MILLISECOND - 1) * WP_MILLISECOND;
    return last_millisecond + mark_of(series_of(pattern, program), basename(path), size);
}

void wp_past_dumps_add(struct wp_past_dumps *history, const char *pattern, const char *program,
                       const char *latest, bool is_serial, const struct wp_file_owner *owner) {
    int fd = wp_file_open_folder_of(owner, latest);
    if (fd < 0)
        return;
    DIR *folder = fdopendir(fd);
    if (!folder || !wp_vec_push(&history->folders, folder)) {
        folder ? closedir(folder) : close(fd);
        return;
    }
    struct wp_buffer wildcard = {0};
    wp_output_wildcard(pattern, &wildcard);
    uint64_t series = series_of(pattern, program);
    for (const struct dirent *entry; !wildcard.failed && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        struct stat file;
        if (fnmatch(wildcard.data, name, 0) || fstatat(fd, name, &file, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(file.st_mode))
            continue;
        struct wp_past_dump dump = {wp_nanoseconds(file.st_mtim), (uint64_t)file.st_size,
                                    history->names.size, fd};
        bool is_ours = dump.time % WP_MILLISECOND == mark_of(series, name, dump.size);
        history->size += is_ours ? dump.size : 0;
        if (!strcmp(name, basename(latest))) {
            if (!is_ours && is_serial)
                wp_fail(&history->failure, ENOTSUP,
                        "keep: the file system of %s rounds the times by which wickprof knows its "
                        "own dumps, so none is removed there",
                        latest);
        } else if (is_ours) {
            wp_buffer_append(&history->names, name, strlen(name) + 1);
            history->names.failed |= !wp_vec_push(&history->dumps, dump);
        }
    }
    wp_buffer_free(&wildcard);
}

static int oldest_first(const void *left, const void *right) {
    const struct wp_past_dump *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

size_t wp_past_dumps_trim(struct wp_past_dumps *history, struct wp_age_and_size limits) {
    size_t count = history->names.failed ? 0 : history->dumps.count, left = count;
    uint64_t now = wp_clock(CLOCK_REALTIME);
    if (count)
        qsort(history->dumps.items, count, sizeof *history->dumps.items, oldest_first);
    for (size_t i = 0; i < count; i++) {
        const struct wp_past_dump *dump = &history->dumps.items[i];
        bool is_too_old = limits.age && dump->time + limits.age < now;
        if (!is_too_old && !(limits.size && history->size > limits.size))
            break;
        const char *name = history->names.data + dump->name;
        /* One that stays must not cost newer ones their place. */
        if (unlinkat(dump->folder, name, 0) && errno != ENOENT)
            wp_fail(&history->failure, errno, "keep: cannot remove %s: %s", name,
                    wp_error_text(errno));
        history->size -= dump->size;
        left--;
    }
    for (size_t i = 0; i < history->folders.count; i++)
        closedir(history->folders.items[i]);
    free(history->folders.items);
    free(history->dumps.items);
    wp_buffer_free(&history->names);
    return left;
}
