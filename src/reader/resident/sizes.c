#include "reader/resident/sizes.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/file.h"
#include "base/memory_map.h"

enum { LARGEST_FILE = 1 << 20 };

static struct wp_resident_size read_size(const char *path) {
    struct wp_buffer text = {0};
    uint64_t pages[3] = {0}, page = (uint64_t)getpagesize(); /* mapped, resident, in files */
    char *at = wp_file_read(path, LARGEST_FILE, &text, NULL) ? NULL : text.data;
    for (size_t i = 0; at && i < WP_COUNT(pages); i++)
        pages[i] = strtoull(at, &at, 10);
    wp_buffer_free(&text);
    return (struct wp_resident_size){(pages[1] - WP_MIN(pages[1], pages[2])) * page,
                                     pages[2] * page};
}

struct wp_resident_size wp_resident_size(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/statm", (int)pid);
    struct wp_resident_size size = read_size(path);
    if (size.anonymous)
        return size;
    wp_process_memory_file(pid, "statm", path);
    return read_size(path);
}

static uint64_t number_after(const char *path, const char *key) {
    struct wp_buffer text = {0};
    bool is_read = !wp_file_read(path, LARGEST_FILE, &text, NULL) && text.size;
    const char *at = is_read ? strstr(text.data, key) : NULL;
    uint64_t number = at ? strtoull(at + strlen(key), NULL, 10) : 0;
    wp_buffer_free(&text);
    return number;
}

uint64_t wp_resident_peak(pid_t pid) {
    char path[64];
    wp_process_memory_file(pid, "status", path);
    return number_after(path, "\nVmHWM:") << 10;
}

uint64_t wp_kills_for_memory(void) {
    static const struct {
        const char *mark, *folder, *file;
    } versions[] = {{":memory:", "/memory", "memory.oom_control"}, {"0::", "", "memory.events"}};
    struct wp_buffer groups = {0};
    uint64_t kills = 0;
    wp_file_read("/proc/self/cgroup", LARGEST_FILE, &groups, NULL);
    for (size_t i = 0; groups.size && !kills && i < WP_COUNT(versions); i++) {
        const char *group = strstr(groups.data, versions[i].mark);
        char path[PATH_MAX];
        if (!group)
            continue;
        group += strlen(versions[i].mark);
        snprintf(path, sizeof path, "/sys/fs/cgroup%s%.*s/%s", versions[i].folder,
                 (int)strcspn(group, "\n"), group, versions[i].file);
        kills = number_after(path, "\noom_kill ");
    }
    wp_buffer_free(&groups);
    return kills;
}
