#include "reader/symbol/perf_map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reader/symbol/image.h"

enum { LONGEST_LINE = 4096 };

bool wp_perf_map_is(const char *path) {
    static const char prefix[] = "/tmp/perf-";
    if (strncmp(path, prefix, strlen(prefix)) != 0)
        return false;
    const char *pid = path + strlen(prefix);
    size_t digits = strspn(pid, "0123456789");
    return digits && !strcmp(pid + digits, ".map");
}

static void apply_line(char *line, struct wp_batch *batch) {
    char *after_start, *name;
    uint64_t start = strtoull(line, &after_start, 16), size = strtoull(after_start, &name, 16);
    if (after_start == line || name == after_start || *name != ' ')
        return;
    name += strspn(name, " ");
    name[strcspn(name, "\r\n")] = '\0';
    for (size_t i = wp_batch_find(batch, start);
         i < batch->places.count && batch->places.items[i].address - start < size; i++)
        wp_batch_set_name(batch, &batch->places.items[i], name);
}

/* A last line with no end is still being written, and one that is too long is cut. */
static void read_lines(FILE *file, char *line, struct wp_batch *batch) {
    while (fgets(line, LONGEST_LINE, file)) {
        int last = strchr(line, '\n') ? '\n' : 0;
        while (last != '\n' && last != EOF)
            last = getc(file);
        if (last == '\n')
            apply_line(line, batch);
    }
}

int wp_perf_map_name(const char *path, uid_t owner, struct wp_batch *batch) {
    struct stat status;
    int fd = wp_open_regular(path, O_NOFOLLOW, &status);
    if (fd < 0)
        return fd == -ELOOP ? -EPERM : fd;
    if (status.st_uid && status.st_uid != geteuid() && status.st_uid != owner) {
        close(fd);
        return -EPERM;
    }
    char *line = malloc(LONGEST_LINE);
    FILE *file = line ? fdopen(fd, "r") : NULL;
    if (file) {
        read_lines(file, line, batch);
        fclose(file);
    } else {
        close(fd);
        batch->names.failed = true;
    }
    free(line);
    return 0;
}
