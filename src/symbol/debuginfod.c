#include "symbol/debuginfod.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/library.h"
#include "base/log.h"
#include "symbol/elf_file.h"

/* Declared here, so that building needs no package for four stable functions. */
struct client;
typedef int find_fn(struct client *client, const unsigned char *build_id, int size, char **path);
struct library {
    struct client *(*begin)(void);
    void (*end)(struct client *client);
    find_fn *find_executable, *find_debuginfo;
};
static const char *const names[] = {"debuginfod_begin", "debuginfod_end",
                                    "debuginfod_find_executable", "debuginfod_find_debuginfo",
                                    NULL};

bool wp_debuginfod_fetch(enum wp_fetch what, const char *build_id, const char *name,
                         struct wp_buffer *path) {
    /* The id may come from a stranger's profile, and it becomes part of a URL and a path. */
    const char *urls = secure_getenv("DEBUGINFOD_URLS");
    size_t digits = strspn(build_id, "0123456789abcdef");
    if (!urls || !urls[strspn(urls, " ")] || !digits || build_id[digits] ||
        digits >= WP_BUILD_ID_TEXT)
        return false;

    static atomic_bool missing;
    struct library library;
    struct wp_error error;
    if (missing)
        return false;
    if (wp_library_load("libdebuginfod.so.1", "libdebuginfod1", names, &library, &error)) {
        missing = true;
        wp_log(WP_LOG_WARNING, "cannot use DEBUGINFOD_URLS: %s", error.text);
        return false;
    }
    struct client *client = library.begin();
    if (!client)
        return false;
    wp_log(WP_LOG_INFO, "asking debuginfod for %s%s",
           what == WP_FETCH_DEBUG ? "the symbols of " : "", name);
    char *found = NULL;
    find_fn *find = what == WP_FETCH_DEBUG ? library.find_debuginfo : library.find_executable;
    int fd = find(client, (const unsigned char *)build_id, 0, &found); /* size 0 means hex */
    if (fd >= 0) {
        close(fd);
        wp_buffer_puts(path, found);
        free(found);
    }
    library.end(client);
    return fd >= 0 && !path->failed;
}
