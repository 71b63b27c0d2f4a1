/* What a host does through syscall() that would otherwise bypass our guards. Signal-safe. */
#pragma once

#include <stdbool.h>

#include "base/syscall.h"

typedef long wp_syscall_function(long number, long a, long b, long c, long d, long e, long f);

/* Makes a futex call for the host, while a recorder wants to see those; else NULL. */
typedef long wp_futex_caller(wp_syscall_function *real, long number, long word, long op, long value,
                             long limit, long word2, long bits);
extern WP_HIDDEN wp_futex_caller *_Atomic wp_record_futex;

WP_INLINE bool wp_raw_call_is_guarded(long number, long first) {
    enum { SHARES_MEMORY = 0x100 }; /* CLONE_VM: the child must not return through our frame */
    switch (number) {
        // clang-format off
    case SYS_rt_sigaction: case SYS_rt_sigprocmask: case SYS_execve: case SYS_execveat:
    case SYS_rt_sigsuspend: case SYS_ppoll: case SYS_pselect6: case SYS_epoll_pwait:
    case SYS_epoll_pwait2: case SYS_prctl: case SYS_seccomp: case SYS_mlockall:
    case SYS_unshare: case SYS_setns: case SYS_capset: case SYS_setuid: case SYS_setreuid:
    case SYS_setresuid:
        // clang-format on
#ifdef SYS_fork
    case SYS_fork:
#endif
        return true;
    default:
        return number == SYS_clone && !(first & SHARES_MEMORY);
    }
}

/* Makes a guarded call, with the result and errno of syscall(). */
long wp_raw_call(wp_syscall_function *real, long number, const long arguments[6]);

/* The same for the waits that take a signal mask; in signal_waits.c. */
long wp_masked_wait_call(wp_syscall_function *real, long number, const long arguments[6]);
