#include "host/exec.h"

#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "host/dispositions.h"
#include "host/hook.h"
#include "host/masks.h"
#include "host/process.h"

static void note_ending(enum wp_ending ending) {
    struct wp_store *store = wp_process_store();
    if (store)
        store->ending = ending;
}

struct wp_exec wp_exec_begin(bool replacing) {
    replacing = replacing && !wp_process_borrowed();
    if (replacing) {
        note_ending(WP_EXECUTING);
        /* A sample that came during the exec would find the default action, and kill. */
        if (wp_sampler && wp_tls.thread)
            wp_sampler->disarm(wp_tls.thread);
    }
    wp_dispositions_expose();
    return (struct wp_exec){wp_mask_expose(), replacing};
}

void wp_exec_end(struct wp_exec exec) {
    int saved_errno = errno;
    wp_dispositions_conceal();
    if (exec.blocked)
        wp_change_sigmask(SIG_UNBLOCK, exec.blocked);
    if (exec.replacing) {
        note_ending(WP_RUNNING);
        if (wp_sampler && wp_tls.thread)
            wp_sampler->arm(wp_tls.thread);
    }
    errno = saved_errno;
}

#define STARTING_HOOK(version, replacing, type, name, parameters, arguments)                       \
    WP_HOOK_VERSION(version, WP_HOOKS_ALWAYS, type, name, parameters, arguments) {                 \
        struct wp_exec exec = wp_exec_begin(replacing);                                            \
        type result = WP_REAL(name) arguments;                                                     \
        wp_exec_end(exec);                                                                         \
        return result;                                                                             \
    }
#define EXEC_HOOK(name, parameters, arguments)                                                     \
    STARTING_HOOK(NULL, true, int, name, parameters, arguments)
#define SPAWN_HOOK(name)                                                                           \
    STARTING_HOOK("GLIBC_2.15", false, int, name,                                                  \
                  (pid_t * pid, const char *path, const posix_spawn_file_actions_t *actions,       \
                   const posix_spawnattr_t *attributes, strings argv, strings envp),               \
                  (pid, path, actions, attributes, argv, envp))

typedef char *const *strings;

EXEC_HOOK(execve, (const char *path, strings argv, strings envp), (path, argv, envp))
EXEC_HOOK(execvpe, (const char *file, strings argv, strings envp), (file, argv, envp))
EXEC_HOOK(execv, (const char *path, strings argv), (path, argv))
EXEC_HOOK(execvp, (const char *file, strings argv), (file, argv))
EXEC_HOOK(fexecve, (int fd, strings argv, strings envp), (fd, argv, envp))
#if WP_GLIBC_SINCE(34)
EXEC_HOOK(execveat, (int fd, const char *path, strings argv, strings envp, int flags),
          (fd, path, argv, envp, flags))
#endif
SPAWN_HOOK(posix_spawn)
SPAWN_HOOK(posix_spawnp)
STARTING_HOOK(NULL, false, int, system, (const char *command), (command))
STARTING_HOOK(NULL, false, FILE *, popen, (const char *command, const char *mode), (command, mode))

enum list_form { PLAIN, SEARCHING, WITH_ENVIRONMENT };

static int exec_list(enum list_form form, const char *path, const char *first, va_list rest) {
    size_t count = 0;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    if (form == SEARCHING)
        return WP_HOOKED(execvp)(path, argv);
    return WP_HOOKED(execve)(path, argv, form == PLAIN ? environ : va_arg(rest, strings));
}

#define LIST_HOOK(name, form)                                                                      \
    WP_EXPORT int name(const char *path, const char *first, ...) {                                 \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(form, path, first, rest);                                           \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LIST_HOOK(execl, PLAIN)
LIST_HOOK(execlp, SEARCHING)
LIST_HOOK(execle, WITH_ENVIRONMENT)
