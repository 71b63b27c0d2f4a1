/* Gives the collector each library as it is loaded. A program may delete one, or close its memfd,
 * as soon as dlopen returns, and from then on only root can reach the file. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "agent/link.h"
#include "base/syscall.h"
#include "host/modules.h"
#include "host/process.h"

/* Descriptors in a stalled collector's queue count against the user's limit. */
enum { MOST_ON_THEIR_WAY = 32 };

static bool is_installed(const char *path) {
    return !strncmp(path, "/usr/", strlen("/usr/")) || !strncmp(path, "/lib", strlen("/lib"));
}

static __attribute__((noinline)) void offer(struct wp_store *store,
                                            const struct wp_module *module) {
    char path_space[PATH_MAX];
    struct wp_writing writing = {0};
    wp_ref entry;
    wp_store_begin(&writing, store);
    do
        entry = wp_module_in_store(&writing, module, path_space);
    while (wp_store_again(&writing));
    if (!entry || is_installed(module->path) || store->libraries_on_their_way >= MOST_ON_THEIR_WAY)
        return;
    int file =
        (int)wp_syscall(SYS_openat, AT_FDCWD, module->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return;
    store->libraries_on_their_way++;
    if (wp_link_send_library(entry, module->bias, file))
        store->libraries_on_their_way--;
    wp_syscall(SYS_close, file);
}

/* glibc's start-up code in every library calls this, if anybody defines it. Standing in for dlopen
 * would not do: where that searches depends on who calls it. */
WP_EXPORT void __gmon_start__(void);
void __gmon_start__(void) {
    struct wp_store *store = wp_link.kind ? wp_process_store() : NULL;
    struct wp_module module;
    if (store && wp_module_find((uintptr_t)__builtin_return_address(0), &module) && module.path &&
        *module.path)
        offer(store, &module);
}
