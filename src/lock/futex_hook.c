/* syscall(), through which Rust's locks, C++20's waits and abseil reach the futex. */
#include <errno.h>

#include "host/hook.h"
#include "host/raw_calls.h"
#include "lock/waiting.h"

enum { OP_WAIT = 0, OP_LOCK_PI = 6, OP_WAIT_BITSET = 9, OP_LOCK_PI2 = 13, OP_MASK = 127 };

static long futex_wait(long word, long op, long value, long limit, long word2, long bits);
static long guarded_call(long number, long a, long b, long c, long d, long e, long f);

/* It is variadic, but on Linux's ABIs that passes integers just as this does. */
WP_HOOK(WP_HOOKS_ALWAYS, long, syscall,
        (long number, long a, long b, long c, long d, long e, long f), (number, a, b, c, d, e, f)) {
    if (number == SYS_futex) {
        long op = b & OP_MASK;
        if ((op == OP_WAIT || op == OP_WAIT_BITSET || op == OP_LOCK_PI || op == OP_LOCK_PI2) &&
            (wp_lock_types() & (WICK_BLOCK | WICK_WALL | WICK_THREADS)))
            return futex_wait(a, b, c, d, e, f);
    } else if (WP_UNLIKELY(wp_raw_call_is_guarded(number, a))) {
        return guarded_call(number, a, b, c, d, e, f);
    }
    return WP_REAL(syscall)(number, a, b, c, d, e, f);
}

static WP_NOINLINE long futex_wait(long word, long op, long value, long limit, long word2,
                                   long bits) {
    uint64_t start = wp_wait_begin(WP_WAIT_FUTEX, (void *)word);
    long result = WP_REAL(syscall)(SYS_futex, word, op, value, limit, word2, bits);
    wp_wait_end(WP_WAIT_FUTEX, (void *)word, start,
                result >= 0 || errno == ETIMEDOUT || errno == EINTR);
    return result;
}

static WP_NOINLINE long guarded_call(long number, long a, long b, long c, long d, long e, long f) {
    return wp_raw_call(WP_REAL(syscall), number, (long[]){a, b, c, d, e, f});
}
