/* A live process's mappings, from /proc. Ordinary code. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/vec.h"

struct wp_area {
    uint64_t start, end, offset;
    uint64_t device, inode; /* 0 for anonymous memory */
    bool is_readable, is_writable, is_executable, is_shared;
    const char *name; /* a path, a name such as "[heap]", or "" */
};

struct wp_memory_map {
    WP_VEC(struct wp_area) areas; /* by address, and none overlaps another */
    struct wp_buffer text;
};

/* Returns 0 or a negative errno. Free the map either way. */
int wp_memory_map_read(pid_t pid, struct wp_memory_map *map);
void wp_memory_map_free(struct wp_memory_map *map);

/* The first area with `part` in its name, or NULL. */
const struct wp_area *wp_area_named(const struct wp_memory_map *map, const char *part);

/* The path of a file that tells of a process's memory, such as "maps". Those of its first thread
 * are empty once that has ended, and then it is another thread's. */
void wp_process_memory_file(pid_t pid, const char *name, char path[static 64]);
