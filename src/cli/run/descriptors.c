#include "cli/run/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/output_file.h"

static bool is_an_output(const struct wp_options *options, int fd) {
    WP_LIST_EACH (path, &options->output)
        if (wp_file_descriptor_named(path) == fd)
            return true;
    return options->json && fd == STDOUT_FILENO;
}

void wp_descriptors_list(const struct wp_options *options, int except, wp_descriptors *list) {
    DIR *all = opendir("/proc/self/fd");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != except && fd != dirfd(all) &&
            !is_an_output(options, fd))
            (void)wp_vec_push(list, fd);
    }
    if (all)
        closedir(all);
    for (int fd; (fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0;) {
        if (fd > STDERR_FILENO) {
            close(fd);
            break;
        }
    }
}

void wp_descriptors_release(wp_descriptors *list) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] > STDERR_FILENO || dup2(null, list->items[i]) < 0)
            close(list->items[i]);
    close(null);
    free(list->items);
    *list = (wp_descriptors){0};
}

void wp_descriptors_raise_limit(void) {
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit)) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
