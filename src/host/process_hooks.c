/* The calls by which a host forks, unloads code, or ends. */
#include <sys/types.h>

#include "hook/hook.h"
#include "host/process.h"
#include "unwind/module.h"

WP_HOOK(WP_HOOKS_ALWAYS, int, dlclose, (void *handle), (handle)) {
    wp_modules_closing();
    int result = WP_REAL(dlclose)(handle);
    wp_modules_closed();
    struct wp_store *store = wp_process_store();
    if (store)
        store->unloads++;
    return result;
}

/* A sanitizer distrusts the child of a process that has several threads. */
static bool before_fork(void) {
    bool stops = wp_process_events.stop_threads && wp_hooks_are_sanitized && !wp_process_borrowed();
    if (stops)
        wp_process_events.stop_threads();
    return stops;
}

/* Each of these returns 0 in the child. Our threads start here and not in our atfork handler: an
 * allocator's may come after that, and holds its locks until then. */
#define FORKING_HOOK(name, parameters, arguments)                                                  \
    WP_HOOK(WP_HOOKS_ALWAYS, int, name, parameters, arguments) {                                   \
        bool stopped = before_fork();                                                              \
        int result = WP_REAL(name) arguments;                                                      \
        if ((stopped || !result) && wp_process_events.start_threads)                               \
            wp_process_events.start_threads();                                                     \
        return result;                                                                             \
    }

FORKING_HOOK(fork, (void), ())
FORKING_HOOK(daemon, (int keeps_directory, int keeps_streams), (keeps_directory, keeps_streams))
FORKING_HOOK(forkpty, (int *master, char *name, const void *settings, const void *size),
             (master, name, settings, size))

WP_HOOK_IF_PRESENT(wp_absent_setting_errno, WP_HOOKS_ALWAYS, pid_t, _Fork, (void), ()) {
    wp_process_begin_fork();
    pid_t pid = WP_REAL(_Fork)();
    if (!pid)
        wp_process_check_fork();
    wp_process_end_fork();
    return pid;
}

#define EXIT_HOOK(name)                                                                            \
    WP_HOOK(WP_HOOKS_ALWAYS, void, name, (int status), (status)) {                                 \
        if (wp_process_events.exiting_at_once)                                                     \
            wp_process_events.exiting_at_once(status);                                             \
        WP_REAL(name)(status);                                                                     \
    }

EXIT_HOOK(_exit)
EXIT_HOOK(_Exit)

/* AddressSanitizer refuses to start behind another library, unless its options allow that. */
WP_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
