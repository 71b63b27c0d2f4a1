#include "host/exec.h"

#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "hook/hook.h"
#include "host/process.h"
#include "host/signals/dispositions.h"
#include "host/signals/masks.h"

struct wp_exec wp_exec_begin(bool replacing) {
    bool is_after_vfork = replacing && wp_process_borrowed();
    replacing = replacing && !is_after_vfork;
    if (!replacing) {
        wp_process_count_child(1);
    } else {
        wp_process_note_ending(wp_process_store(), WP_EXECUTING);
        /* A sample that came during the exec would find the default action, and kill. So would
         * one that is pending now. */
        if (wp_sampler && wp_tls.thread) {
            wp_sampler->disarm(wp_tls.thread);
            wp_mask_discard_samples();
        }
    }
    wp_dispositions_expose();
    return (struct wp_exec){wp_mask_expose(), replacing, is_after_vfork};
}

void wp_exec_end(struct wp_exec exec) {
    int saved_errno = errno;
    wp_dispositions_conceal();
    if (exec.blocked)
        wp_change_sigmask(SIG_UNBLOCK, exec.blocked);
    if (exec.is_after_vfork)
        wp_process_count_child(-1);
    if (exec.replacing) {
        wp_process_note_ending(wp_process_store(), WP_RUNNING);
        if (wp_sampler && wp_tls.thread)
            wp_sampler->arm(wp_tls.thread);
    }
    errno = saved_errno;
}

typedef char *const *strings;

#define START(replacing, name, arguments)                                                          \
    struct wp_exec exec = wp_exec_begin(replacing);                                                \
    __auto_type result = WP_REAL(name) arguments;                                                  \
    wp_exec_end(exec);                                                                             \
    return result

#define STARTING_HOOK(replacing, type, name, parameters, arguments)                                \
    WP_HOOK(WP_HOOKS_ALWAYS, type, name, parameters, arguments) {                                  \
        START(replacing, name, arguments);                                                         \
    }

#define EXEC_HOOK(name, parameters, arguments)                                                     \
    WP_HOOK(WP_HOOKS_ALWAYS, int, name, parameters, arguments) {                                   \
        WP_PASS_FILTERS_ON(envp);                                                                  \
        START(true, name, arguments);                                                              \
    }

#define SPAWN_HOOK(HOOK, detail, name)                                                             \
    HOOK(detail, WP_HOOKS_ALWAYS, int, name,                                                       \
         (int *child, const char *path, const posix_spawn_file_actions_t *actions,                 \
          const posix_spawnattr_t *attributes, strings argv, strings envp),                        \
         (child, path, actions, attributes, argv, envp)) {                                         \
        WP_PASS_FILTERS_ON(envp);                                                                  \
        START(false, name, (child, path, actions, attributes, argv, envp));                        \
    }

EXEC_HOOK(execve, (const char *path, strings argv, strings envp), (path, argv, envp))
EXEC_HOOK(execvpe, (const char *file, strings argv, strings envp), (file, argv, envp))
EXEC_HOOK(fexecve, (int fd, strings argv, strings envp), (fd, argv, envp))
WP_HOOK_IF_PRESENT(wp_absent_setting_errno, WP_HOOKS_ALWAYS, int, execveat,
                   (int fd, const char *path, strings argv, strings envp, int flags),
                   (fd, path, argv, envp, flags)) {
    WP_PASS_FILTERS_ON(envp);
    START(true, execveat, (fd, path, argv, envp, flags));
}
STARTING_HOOK(true, int, execv, (const char *path, strings argv), (path, argv))
STARTING_HOOK(true, int, execvp, (const char *file, strings argv), (file, argv))
STARTING_HOOK(false, int, system, (const char *command), (command))
STARTING_HOOK(false, FILE *, popen, (const char *command, const char *mode), (command, mode))
SPAWN_HOOK(WP_HOOK_VERSION, "GLIBC_2.15", posix_spawn)
SPAWN_HOOK(WP_HOOK_VERSION, "GLIBC_2.15", posix_spawnp)

#ifdef __GLIBC__
SPAWN_HOOK(WP_HOOK_IF_PRESENT, wp_absent_returning_code, pidfd_spawn)
SPAWN_HOOK(WP_HOOK_IF_PRESENT, wp_absent_returning_code, pidfd_spawnp)
#endif

enum list_form { PLAIN, SEARCHING, WITH_ENVIRONMENT };

typedef int list_function(const char *path, const char *first, ...);

/* C cannot pass a list of any length on, so another library's hook gets only short ones as such. */
enum { SHORT_LIST = 16 };

static int pass_list_on(list_function *next, const char *path, char **a) {
    struct wp_exec exec = wp_exec_begin(true);
    int result = next(path, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                      a[11], a[12], a[13], a[14], a[15]);
    wp_exec_end(exec);
    return result;
}

static int exec_list(const struct wp_hook *hook, enum list_form form, const char *path,
                     const char *first, va_list rest) {
    size_t count = 0;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char *argv[WP_MAX(count + 2, (size_t)SHORT_LIST)];
    memset(argv, 0, sizeof argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count + (form == WITH_ENVIRONMENT); i++)
        argv[i] = va_arg(rest, char *);
    if (hook->is_shared && count + 2 <= SHORT_LIST)
        return pass_list_on((list_function *)hook->real, path, argv);
    if (form == SEARCHING)
        return WP_HOOKED(execvp)(path, argv);
    return WP_HOOKED(execve)(path, argv, form == PLAIN ? environ : (strings)argv[count + 1]);
}

#define LIST_HOOK(function, form)                                                                  \
    static struct wp_hook function##_hook = {.name = #function, .exported = true};                 \
    static struct wp_hook *const function##_listed WP_IN_HOOK_LIST = &function##_hook;             \
    WP_EXPORT int function(const char *path, const char *first, ...) {                             \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(&function##_hook, form, path, first, rest);                         \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LIST_HOOK(execl, PLAIN)
LIST_HOOK(execlp, SEARCHING)
LIST_HOOK(execle, WITH_ENVIRONMENT)
