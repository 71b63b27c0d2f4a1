/* System calls without the C library: no errno, no cancellation point, and none of our own hooks.
 * They return a negative errno, and -EPERM for one that a seccomp filter would kill for.
 * Signal-safe. */
#pragma once

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "base/sandbox.h"

/* Older headers lack these, whose numbers are the same everywhere. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

WP_INLINE long wp_syscall_unchecked(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#elif defined(__riscv)
    register long a7 __asm__("a7") = number, a0 __asm__("a0") = a, a1 __asm__("a1") = b;
    register long a2 __asm__("a2") = c, a3 __asm__("a3") = d, a4 __asm__("a4") = e;
    register long a5 __asm__("a5") = f;
    __asm__ volatile("ecall"
                     : "+r"(a0)
                     : "r"(a7), "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5)
                     : "memory");
    return a0;
#elif defined(__loongarch64)
    register long a7 __asm__("$a7") = number, a0 __asm__("$a0") = a, a1 __asm__("$a1") = b;
    register long a2 __asm__("$a2") = c, a3 __asm__("$a3") = d, a4 __asm__("$a4") = e;
    register long a5 __asm__("$a5") = f;
    __asm__ volatile("syscall 0"
                     : "+r"(a0)
                     : "r"(a7), "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5)
                     : "$t0", "$t1", "$t2", "$t3", "$t4", "$t5", "$t6", "$t7", "$t8", "memory");
    return a0;
#elif defined(__ARM_EABI__)
    register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    register long r3 __asm__("r3") = d, r4 __asm__("r4") = e, r5 __asm__("r5") = f;
    /* The number goes in r7, which Thumb code may keep for its frame pointer. */
    __asm__ volatile("mov ip, r7\n\tmov r7, %1\n\tsvc 0\n\tmov r7, ip"
                     : "+r"(r0)
                     : "r"(number), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
                     : "ip", "memory");
    return r0;
#else
#error "wickprof does not know this architecture; see CONTRIBUTING.md"
#endif
}

WP_INLINE long wp_syscall6(long number, long a, long b, long c, long d, long e, long f) {
    if (WP_UNLIKELY(wp_sandbox_size) && !wp_sandbox_allows(number, (long[]){a, b, c, d, e, f}))
        return -EPERM;
    return wp_syscall_unchecked(number, a, b, c, d, e, f);
}

/* wp_syscall(SYS_name, up to six integers or pointers) */
#define wp_syscall(...) WP_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define WP_SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                           \
    wp_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

WP_INLINE int32_t wp_getpid(void) {
    return (int32_t)wp_syscall(SYS_getpid);
}

WP_INLINE int32_t wp_gettid(void) {
    return (int32_t)wp_syscall(SYS_gettid);
}

/* The kernel's signal mask, which is also how the C library's sigset_t begins. */
typedef uint64_t wp_sigmask;

#define WP_SIGNAL_BIT(number) ((wp_sigmask)1 << ((number)-1))

/* Faults and a sandbox's traps: the kernel kills a thread that gets one of these blocked. */
#define WP_FAULT_SIGNALS                                                                           \
    (WP_SIGNAL_BIT(SIGSEGV) | WP_SIGNAL_BIT(SIGBUS) | WP_SIGNAL_BIT(SIGSYS) |                      \
     WP_SIGNAL_BIT(SIGTRAP))

/* Changes the thread's real mask and returns the old one. */
WP_INLINE wp_sigmask wp_change_sigmask(int how, wp_sigmask mask) {
    wp_sigmask old = 0;
    wp_syscall(SYS_rt_sigprocmask, how, &mask, &old, sizeof mask);
    return old;
}

WP_INLINE wp_sigmask wp_sigmask_of(const sigset_t *set) {
    wp_sigmask mask;
    __builtin_memcpy(&mask, set, sizeof mask);
    return mask;
}

WP_INLINE void wp_sigmask_store(sigset_t *set, wp_sigmask mask) {
    __builtin_memcpy(set, &mask, sizeof mask);
}
