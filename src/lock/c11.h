/* C11's mutexes and conditions are POSIX's under other names, in glibc and in musl. */
#pragma once

#include <errno.h>
#include <threads.h>

#include "base/compiler.h"

WP_INLINE int wp_c11_result(int posix_result) {
    return !posix_result ? thrd_success : posix_result == ETIMEDOUT ? thrd_timedout : thrd_error;
}

/* The body of a C11 hook. */
#define WP_AS_POSIX(name, posix_name, arguments)                                                   \
    (WP_HOOK_IS_SHARED(name) ? WP_REAL(name) arguments : wp_c11_result(posix_name##_body arguments))
