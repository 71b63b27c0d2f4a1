#include "host/raw_calls.h"

#include "host/dispositions.h"
#include "host/exec.h"
#include "host/masks.h"
#include "host/process.h"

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

long wp_raw_call(wp_syscall_function *real, long number, long a, long b, long c, long d, long e) {
    /* Calls that the kernel would refuse go to the kernel: some hosts probe memory with them. */
    if (number == SYS_rt_sigaction) {
        if (d == sizeof(wp_sigmask) && wp_signal_is_guarded((int)a) &&
            is_null_or_readable(b, sizeof(struct kernel_sigaction)))
            return raw_sigaction((int)a, (const void *)b, (void *)c);
    } else if (number == SYS_rt_sigprocmask) {
        if (d == sizeof(wp_sigmask) && (int)a >= SIG_BLOCK && (int)a <= SIG_SETMASK &&
            is_null_or_readable(b, sizeof(wp_sigmask)) &&
            is_null_or_readable(c, sizeof(wp_sigmask)))
            return raw_sigprocmask((int)a, (const void *)b, (void *)c);
    } else if (number == SYS_execve) {
        struct wp_exec exec = wp_exec_begin(true);
        long result = real(number, a, b, c, 0, 0, 0);
        wp_exec_end(exec);
        return result;
    } else {
        long pid = real(number, a, b, c, d, e, 0);
        if (!pid)
            wp_process_check_fork();
        return pid;
    }
    return real(number, a, b, c, d, e, 0);
}
