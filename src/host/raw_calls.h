/* What a host does through syscall() that would otherwise bypass our guards. Signal-safe. */
#pragma once

#include <stdbool.h>

#include "base/syscall.h"

typedef long wp_syscall_function(long number, long a, long b, long c, long d, long e, long f);

WP_INLINE bool wp_raw_call_is_guarded(long number, long first) {
    enum { SHARES_MEMORY = 0x100 }; /* CLONE_VM: the child must not return through our frame */
    return number == SYS_rt_sigaction || number == SYS_rt_sigprocmask || number == SYS_execve ||
#ifdef SYS_fork
           number == SYS_fork ||
#endif
           (number == SYS_clone && !(first & SHARES_MEMORY));
}

/* Makes a guarded call, with the result and errno of syscall(). */
long wp_raw_call(wp_syscall_function *real, long number, long a, long b, long c, long d, long e);
