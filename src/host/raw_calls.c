#include "host/raw_calls.h"

#include <sys/prctl.h>

#include "host/credentials.h"
#include "host/exec.h"
#include "host/filters.h"
#include "host/memory_locks.h"
#include "host/process.h"
#include "host/signals/dispositions.h"
#include "host/signals/masks.h"
#include "host/thread_name.h"

struct kernel_sigaction {
    void (*handler)(int);
    unsigned long flags;
#if !defined(__riscv) && !defined(__loongarch__)
    void (*restorer)(void);
#endif
    wp_sigmask mask;
} __attribute__((packed));

static long raw_sigaction(int number, const struct kernel_sigaction *given,
                          struct kernel_sigaction *returned) {
    struct sigaction action = {0}, old;
    if (given) {
        action.sa_handler = given->handler;
        action.sa_flags = (int)given->flags;
        wp_sigmask_store(&action.sa_mask, given->mask);
    }
    if (wp_host_sigaction(number, given ? &action : NULL, &old))
        return -1;
    if (returned)
        *returned = (struct kernel_sigaction){.handler = old.sa_handler,
                                              .flags = (unsigned)old.sa_flags,
                                              .mask = wp_sigmask_of(&old.sa_mask)};
    return 0;
}

static long raw_sigprocmask(int how, const sigset_t *given, sigset_t *returned) {
    sigset_t set = {0}, old = {0};
    if (given)
        wp_sigmask_store(&set, wp_sigmask_of(given));
    wp_host_sigmask(how, given ? &set : NULL, &old);
    if (returned)
        wp_sigmask_store(returned, wp_sigmask_of(&old));
    return 0;
}

static bool is_null_or_readable(long address, size_t size) {
    return !address || wp_memory_readable((uintptr_t)address, size);
}

static long raw_exec(wp_syscall_function *real, long number, const long a[6]) {
    char *const *envp = (char *const *)a[number == SYS_execve ? 2 : 3];
    WP_PASS_FILTERS_ON(envp);
    struct wp_exec exec = wp_exec_begin(true);
    long result = number == SYS_execve ? real(number, a[0], a[1], (long)envp, 0, 0, 0)
                                       : real(number, a[0], a[1], a[2], (long)envp, a[4], 0);
    wp_exec_end(exec);
    return result;
}

long wp_raw_call(wp_syscall_function *real, long number, const long arguments[6]) {
    long a = arguments[0], b = arguments[1], c = arguments[2], d = arguments[3], e = arguments[4];
    long result;
    switch (number) {
    /* Calls that the kernel would refuse go to the kernel: some hosts probe memory with them. */
    case SYS_rt_sigaction:
        if (d == sizeof(wp_sigmask) && wp_signal_is_guarded((int)a) &&
            is_null_or_readable(b, sizeof(struct kernel_sigaction)))
            return raw_sigaction((int)a, (const void *)b, (void *)c);
        return real(number, a, b, c, d, e, 0);
    case SYS_rt_sigprocmask:
        if (d == sizeof(wp_sigmask) && (int)a >= SIG_BLOCK && (int)a <= SIG_SETMASK &&
            is_null_or_readable(b, sizeof(wp_sigmask)) &&
            is_null_or_readable(c, sizeof(wp_sigmask)))
            return raw_sigprocmask((int)a, (const void *)b, (void *)c);
        return real(number, a, b, c, d, e, 0);
    case SYS_execve:
    case SYS_execveat:
        return raw_exec(real, number, arguments);
    case SYS_rt_sigsuspend:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return wp_masked_wait_call(real, number, arguments);
    case SYS_prctl:
    case SYS_seccomp: {
        struct wp_filtering filtering = wp_filtering_begin(number, a, b, c);
        result = real(number, a, b, c, d, e, 0);
        wp_filtering_end(filtering, result);
        if (number == SYS_prctl && (int)a == PR_SET_NAME)
            wp_thread_names_forget();
        return result;
    }
    case SYS_mlockall:
        return wp_lock_all_memory((int)a);
#ifdef SYS_fork
    case SYS_fork:
#endif
    case SYS_clone:
        wp_process_begin_fork();
        if (!(result = real(number, a, b, c, d, e, 0)))
            wp_process_check_fork();
        wp_process_end_fork();
        return result;
    default:
        return wp_credentials_call(real, number, a, b, c);
    }
}
