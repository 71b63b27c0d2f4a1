#include "base/memory_map.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/file.h"
#include "base/task_facts.h"

void wp_process_memory_file(pid_t pid, const char *name, char path[static 64]) {
    struct wp_task_facts facts;
    snprintf(path, 64, "/proc/%d/task", (int)pid);
    DIR *threads = wp_process_facts(pid, &facts) && facts.state == 'Z' ? opendir(path) : NULL;
    long tid = 0;
    for (const struct dirent *entry; threads && (!tid || tid == pid) && (entry = readdir(threads));)
        tid = strtol(entry->d_name, NULL, 10);
    if (threads)
        closedir(threads);
    snprintf(path, 64, "/proc/%d/%s", tid ? (int)tid : (int)pid, name);
}

static bool parse(char *line, struct wp_area *area) {
    area->start = strtoull(line, &line, 16);
    area->end = *line == '-' ? strtoull(line + 1, &line, 16) : 0;
    if (strnlen(line, 6) < 6)
        return false;
    area->is_readable = line[1] == 'r';
    area->is_writable = line[2] == 'w';
    area->is_executable = line[3] == 'x';
    area->is_shared = line[4] == 's';
    area->offset = strtoull(line + 5, &line, 16);
    area->device = strtoull(line, &line, 16) << 32;
    area->device |= *line == ':' ? strtoull(line + 1, &line, 16) : 0;
    area->inode = strtoull(line, &line, 10);
    area->name = line + strspn(line, " ");
    return true;
}

int wp_memory_map_read(pid_t pid, struct wp_memory_map *map) {
    enum { LARGEST_FILE = 64 << 20 };
    char path[64];
    *map = (struct wp_memory_map){0};
    wp_process_memory_file(pid, "maps", path);
    int result = wp_file_read(path, LARGEST_FILE, &map->text, NULL);
    uint64_t covered = 0;
    for (char *rest = result ? NULL : map->text.data, *line; (line = strsep(&rest, "\n"));) {
        struct wp_area area;
        if (!parse(line, &area) || area.end <= WP_MAX(covered, area.start))
            continue;
        /* One that changed between two reads of the file may be listed again. */
        area.offset += covered > area.start ? covered - area.start : 0;
        area.start = WP_MAX(area.start, covered);
        covered = area.end;
        if (!wp_vec_push(&map->areas, area))
            return -ENOMEM;
    }
    return result ?: map->areas.count ? 0 : -ESRCH;
}

void wp_memory_map_free(struct wp_memory_map *map) {
    free(map->areas.items);
    wp_buffer_free(&map->text);
}

const struct wp_area *wp_area_named(const struct wp_memory_map *map, const char *part) {
    for (size_t i = 0; i < map->areas.count; i++)
        if (strstr(map->areas.items[i].name, part))
            return &map->areas.items[i];
    return NULL;
}
