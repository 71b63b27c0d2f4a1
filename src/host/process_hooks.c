/* The calls by which a host forks, unloads code, or loses access. */
#include <sys/types.h>

#include "base/syscall.h"
#include "host/hook.h"
#include "host/process.h"
#include "unwind/module.h"

WP_HOOK(WP_HOOKS_ALWAYS, int, dlclose, (void *handle), (handle)) {
    wp_modules_closing();
    int result = WP_REAL(dlclose)(handle);
    wp_modules_closed();
    return result;
}

/* Not from our atfork handler: an allocator's may come after it, and holds its locks until then. */
static void finish_fork(void) {
    if (wp_process_events.fork_finished)
        wp_process_events.fork_finished();
}

/* Each of these returns 0 in the child. */
#define FORKING_HOOK(name, parameters, arguments)                                                  \
    WP_HOOK(WP_HOOKS_ALWAYS, int, name, parameters, arguments) {                                   \
        int result = WP_REAL(name) arguments;                                                      \
        if (!result)                                                                               \
            finish_fork();                                                                         \
        return result;                                                                             \
    }

FORKING_HOOK(fork, (void), ())
FORKING_HOOK(daemon, (int keeps_directory, int keeps_streams), (keeps_directory, keeps_streams))
FORKING_HOOK(forkpty, (int *master, char *name, const void *settings, const void *size),
             (master, name, settings, size))

#if WP_GLIBC_SINCE(34)
WP_HOOK(WP_HOOKS_ALWAYS, pid_t, _Fork, (void), ()) {
    pid_t pid = WP_REAL(_Fork)();
    if (!pid)
        wp_process_check_fork();
    return pid;
}
#endif

static void before_losing_access(void) {
    if (wp_process_events.losing_access && !wp_process_borrowed())
        wp_process_events.losing_access();
}

static void before_becoming(uid_t user) {
    if (user != 0 && user != (uid_t)-1 && !wp_syscall(SYS_geteuid))
        before_losing_access();
}

WP_HOOK(WP_HOOKS_ALWAYS, int, chroot, (const char *path), (path)) {
    before_losing_access();
    return WP_REAL(chroot)(path);
}

WP_HOOK(WP_HOOKS_ALWAYS, int, setuid, (uid_t user), (user)) {
    before_becoming(user);
    return WP_REAL(setuid)(user);
}

WP_HOOK(WP_HOOKS_ALWAYS, int, seteuid, (uid_t user), (user)) {
    before_becoming(user);
    return WP_REAL(seteuid)(user);
}

WP_HOOK(WP_HOOKS_ALWAYS, int, setreuid, (uid_t real, uid_t effective), (real, effective)) {
    before_becoming(effective);
    return WP_REAL(setreuid)(real, effective);
}

WP_HOOK(WP_HOOKS_ALWAYS, int, setresuid, (uid_t real, uid_t effective, uid_t saved),
        (real, effective, saved)) {
    before_becoming(effective);
    return WP_REAL(setresuid)(real, effective, saved);
}
