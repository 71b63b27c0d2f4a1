/* Calls that wait for signals, or with a mask of their own. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "hook/hook.h"
#include "host/raw_calls.h"
#include "host/signals/dispositions.h"
#include "host/signals/masks.h"

struct before_wait {
    bool in_unmasking_wait;
    uint8_t sample_signals;
};

/* While the call's own mask is in force, our handler cannot see it. */
static struct before_wait enter(const sigset_t *mask) {
    struct before_wait before = {wp_tls.in_unmasking_wait, wp_tls.sample_signals};
    const struct wp_thread *thread = wp_tls.thread;
    if (mask && thread && thread->hides_signal)
        wp_tls.in_unmasking_wait = !(wp_sigmask_of(mask) & WP_SIGNAL_BIT(thread->signal));
    return before;
}

/* A sample that comes just as a signal ends the wait is delivered first, and its return brings back
 * the thread's usual mask. The host's signal is then still pending, so open the wait's mask again.
 */
static void leave(struct before_wait before, const sigset_t *mask, long result) {
    if (result < 0 && errno == EINTR && mask && wp_tls.sample_signals != before.sample_signals) {
        wp_change_sigmask(SIG_SETMASK, wp_change_sigmask(SIG_SETMASK, wp_sigmask_of(mask)));
        errno = EINTR;
    }
    wp_tls.in_unmasking_wait = before.in_unmasking_wait;
}

#define MASKED_WAIT(name, arguments)                                                               \
    struct before_wait before = enter(mask);                                                       \
    int result = WP_REAL(name) arguments;                                                          \
    leave(before, mask, result);                                                                   \
    return result

#define MASKED_WAIT_HOOK(name, parameters, arguments)                                              \
    WP_HOOK(WP_HOOKS_ALWAYS, int, name, parameters, arguments) {                                   \
        MASKED_WAIT(name, arguments);                                                              \
    }

MASKED_WAIT_HOOK(sigsuspend, (const sigset_t *mask), (mask))
MASKED_WAIT_HOOK(ppoll,
                 (struct pollfd * fds, nfds_t count, const struct timespec *timeout,
                  const sigset_t *mask),
                 (fds, count, timeout, mask))
MASKED_WAIT_HOOK(pselect,
                 (int count, fd_set *reads, fd_set *writes, fd_set *errors,
                  const struct timespec *timeout, const sigset_t *mask),
                 (count, reads, writes, errors, timeout, mask))
MASKED_WAIT_HOOK(epoll_pwait,
                 (int fd, struct epoll_event *events, int count, int timeout, const sigset_t *mask),
                 (fd, events, count, timeout, mask))

#ifdef __GLIBC__
/* What ppoll becomes under _FORTIFY_SOURCE. */
MASKED_WAIT_HOOK(__ppoll_chk,
                 (struct pollfd * fds, nfds_t count, const struct timespec *timeout,
                  const sigset_t *mask, size_t room),
                 (fds, count, timeout, mask, room))
#endif

WP_HOOK_IF_PRESENT(wp_absent_setting_errno, WP_HOOKS_ALWAYS, int, epoll_pwait2,
                   (int fd, struct epoll_event *events, int count, const struct timespec *timeout,
                    const sigset_t *mask),
                   (fd, events, count, timeout, mask)) {
    MASKED_WAIT(epoll_pwait2, (fd, events, count, timeout, mask));
}

/* X/Open's sigpause. The C library would work out its mask from the real one. */
static int pause_for(int number) {
    sigset_t mask;
    wp_host_sigmask(SIG_BLOCK, NULL, &mask);
    return sigdelset(&mask, number) ?: WP_HOOKED(sigsuspend)(&mask);
}

#define PAUSE_HOOK(name)                                                                           \
    WP_HOOK(WP_HOOKS_ALWAYS, int, name, (int number), (number)) {                                  \
        return wp_signal_is_guarded(number) || !WP_HOOK_IS_SHARED(name) ? pause_for(number)        \
                                                                        : WP_REAL(name)(number);   \
    }

#ifdef __GLIBC__
PAUSE_HOOK(__xpg_sigpause)
#else
PAUSE_HOOK(sigpause)
#endif

long wp_masked_wait_call(wp_syscall_function *real, long number, const long a[6]) {
    long address = number == SYS_rt_sigsuspend ? a[0] : number == SYS_ppoll ? a[3] : a[4];
    if (number == SYS_pselect6) /* its last argument points to the mask's address */
        address = wp_memory_readable((uintptr_t)a[5], sizeof(long)) ? *(const long *)a[5] : 0;
    bool hides = wp_tls.thread && wp_tls.thread->hides_signal;
    struct before_wait before =
        enter(hides && wp_memory_readable((uintptr_t)address, sizeof(wp_sigmask))
                  ? (const sigset_t *)address
                  : NULL);
    long result = real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    leave(before, (const sigset_t *)address, result);
    return result;
}

/* A sample can be pending where the signal is blocked without our knowing, as in a handler. */
static bool is_sample(int number, const siginfo_t *info) {
    const struct wp_sampler *sampler = wp_sampler;
    return number > 0 && (WP_SIGNAL_BIT(number) & WP_SAMPLE_SIGNALS) && sampler &&
           sampler->sent(info);
}

#define TAKING_HOOK(HOOK, detail, name, parameters, arguments, real_arguments)                     \
    HOOK(detail, WP_HOOKS_ALWAYS, int, name, parameters, arguments) {                              \
        siginfo_t taken;                                                                           \
        int number;                                                                                \
        wp_dispositions_note_wait(set);                                                            \
        do                                                                                         \
            number = WP_REAL(name) real_arguments;                                                 \
        while (is_sample(number, &taken));                                                         \
        if (number > 0 && info)                                                                    \
            *info = taken;                                                                         \
        return number;                                                                             \
    }

TAKING_HOOK(WP_HOOK_VERSION, NULL, sigtimedwait,
            (const sigset_t *set, siginfo_t *info, const struct timespec *timeout),
            (set, info, timeout), (set, &taken, timeout))
TAKING_HOOK(WP_HOOK_VERSION, NULL, sigwaitinfo, (const sigset_t *set, siginfo_t *info), (set, info),
            (set, &taken))

/* What a 32-bit program with 64-bit time calls. */
#if defined(__GLIBC__) && __WORDSIZE == 32
#define TIME64_HOOK(name, parameters, arguments)                                                   \
    WP_HOOK_IF_PRESENT(wp_absent_setting_errno, WP_HOOKS_ALWAYS, int, name, parameters,            \
                       arguments) {                                                                \
        MASKED_WAIT(name, arguments);                                                              \
    }

TIME64_HOOK(__ppoll64, (void *fds, nfds_t count, const void *timeout, const sigset_t *mask),
            (fds, count, timeout, mask))
TIME64_HOOK(__ppoll64_chk,
            (void *fds, nfds_t count, const void *timeout, const sigset_t *mask, size_t room),
            (fds, count, timeout, mask, room))
TIME64_HOOK(__pselect64,
            (int count, fd_set *reads, fd_set *writes, fd_set *errors, const void *timeout,
             const sigset_t *mask),
            (count, reads, writes, errors, timeout, mask))
TIME64_HOOK(__epoll_pwait2_time64,
            (int fd, void *events, int count, const void *timeout, const sigset_t *mask),
            (fd, events, count, timeout, mask))
TAKING_HOOK(WP_HOOK_IF_PRESENT, wp_absent_setting_errno, __sigtimedwait64,
            (const sigset_t *set, siginfo_t *info, const void *timeout), (set, info, timeout),
            (set, &taken, timeout))
#endif

WP_HOOK(WP_HOOKS_ALWAYS, int, signalfd, (int fd, const sigset_t *set, int flags),
        (fd, set, flags)) {
    int result = WP_REAL(signalfd)(fd, set, flags);
    if (result >= 0)
        wp_dispositions_note_wait(set);
    return result;
}

WP_HOOK(WP_HOOKS_ALWAYS, int, sigwait, (const sigset_t *set, int *number), (set, number)) {
    wp_dispositions_note_wait(set);
    if (!(wp_sigmask_of(set) & WP_SAMPLE_SIGNALS) || WP_HOOK_IS_SHARED(sigwait))
        return WP_REAL(sigwait)(set, number);
    int saved_errno = errno, taken;
    while ((taken = WP_HOOKED(sigtimedwait)(set, NULL, NULL)) < 0 && errno == EINTR) {
    }
    int result = taken < 0 ? errno : 0;
    if (!result)
        *number = taken;
    errno = saved_errno;
    return result;
}
