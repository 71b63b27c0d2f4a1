#include "cli/remote/own_collector.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory_map.h"
#include "cli/common/processes.h"
#include "store/layout.h"

enum { LARGEST_FILE = 256 << 20, MOST_FOREBEARS = 4096 };

static bool take_name(const char *text, const char *before,
                      char name[static WP_SOCKET_NAME_LENGTH]) {
    const char *at = text ? strstr(text, before) : NULL;
    if (!at || strcspn(at + strlen(before), " \n") != WP_SOCKET_NAME_LENGTH)
        return false;
    memcpy(name, at + strlen(before), WP_SOCKET_NAME_LENGTH);
    return !memcmp(name, WP_SOCKET_PREFIX, strlen(WP_SOCKET_PREFIX));
}

static bool is_named_in_maps(pid_t pid, bool *is_closed, char name[static WP_SOCKET_NAME_LENGTH]) {
    struct wp_memory_map map;
    bool found = false;
    *is_closed = wp_memory_map_read(pid, &map);
    for (size_t i = 0; !found && i < map.areas.count; i++)
        found = take_name(map.areas.items[i].name, "/memfd:" WP_STORE_NAME ":", name);
    wp_memory_map_free(&map);
    return found;
}

/* `sockets` is /proc/net/unix, in which each line ends with an inode and a name. */
static bool listens(pid_t pid, const char *sockets, char name[static WP_SOCKET_NAME_LENGTH]) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *all = sockets ? opendir(path) : NULL;
    bool found = false;
    for (const struct dirent *entry; all && !found && (entry = readdir(all));) {
        char link[48] = "", inode[24], before[32];
        if (readlinkat(dirfd(all), entry->d_name, link, sizeof link - 1) < 0 ||
            sscanf(link, "socket:[%20[0-9]", inode) != 1)
            continue;
        snprintf(before, sizeof before, " %s @", inode);
        found = take_name(sockets, before, name);
    }
    if (all)
        closedir(all);
    return found;
}

bool wp_find_collector(pid_t pid, char name[static WP_SOCKET_NAME_LENGTH]) {
    struct wp_buffer sockets = {0};
    wp_file_read("/proc/net/unix", LARGEST_FILE, &sockets, NULL);
    /* A `wickprof run` inside another stands for its own processes. */
    bool is_closed = false,
         found = listens(pid, sockets.data, name) || is_named_in_maps(pid, &is_closed, name);
    /* The maps of a process that is not dumpable are closed to its own user. */
    struct wp_task_facts facts = {.parent = pid};
    for (int depth = 0; is_closed && !found && depth < MOST_FOREBEARS &&
                        wp_process_facts(facts.parent, &facts) && facts.parent > 0;
         depth++)
        found = listens(facts.parent, sockets.data, name);
    wp_buffer_free(&sockets);
    return found;
}
