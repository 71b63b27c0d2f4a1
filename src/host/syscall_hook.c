/* syscall(), through which a host can reach any call that we guard or record. */
#include "hook/hook.h"
#include "host/raw_calls.h"

wp_futex_caller *_Atomic wp_record_futex;

static bool is_futex(long number) {
#ifdef SYS_futex_time64
    if (number == SYS_futex_time64)
        return true;
#endif
    return number == SYS_futex;
}

static long guarded_call(long number, long a, long b, long c, long d, long e, long f);

/* It is variadic, but on Linux's ABIs that passes integers just as this does. */
WP_HOOK(WP_HOOKS_ALWAYS, long, syscall,
        (long number, long a, long b, long c, long d, long e, long f), (number, a, b, c, d, e, f)) {
    if (is_futex(number)) {
        wp_futex_caller *record = wp_record_futex;
        if (record)
            return record(WP_REAL(syscall), number, a, b, c, d, e, f);
    } else if (WP_UNLIKELY(wp_raw_call_is_guarded(number, a))) {
        return guarded_call(number, a, b, c, d, e, f);
    }
    return WP_REAL(syscall)(number, a, b, c, d, e, f);
}

static WP_NOINLINE long guarded_call(long number, long a, long b, long c, long d, long e, long f) {
    return wp_raw_call(WP_REAL(syscall), number, (long[]){a, b, c, d, e, f});
}
