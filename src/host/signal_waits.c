/* Calls that wait for signals, or with a mask of their own. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "host/hook.h"
#include "host/masks.h"

/* While the call's own mask is in force, our handler cannot see it. */
static bool enter(const sigset_t *mask) {
    bool before = wp_tls.in_unmasking_wait;
    const struct wp_thread *thread = wp_tls.thread;
    if (mask && thread && thread->hides_signal)
        wp_tls.in_unmasking_wait = !(wp_sigmask_of(mask) & WP_SIGNAL_BIT(thread->signal));
    return before;
}

#define MASKED_WAIT_HOOK(name, parameters, arguments)                                              \
    WP_HOOK(WP_HOOKS_ALWAYS, int, name, parameters, arguments) {                                   \
        bool before = enter(mask);                                                                 \
        int result = WP_REAL(name) arguments;                                                      \
        wp_tls.in_unmasking_wait = before;                                                         \
        return result;                                                                             \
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

/* A sample can be pending where the signal is blocked without our knowing, as in a handler. */
WP_HOOK(WP_HOOKS_ALWAYS, int, sigtimedwait,
        (const sigset_t *set, siginfo_t *info, const struct timespec *timeout),
        (set, info, timeout)) {
    for (siginfo_t taken;;) {
        int number = WP_REAL(sigtimedwait)(set, &taken, timeout);
        const struct wp_sampler *sampler = wp_sampler;
        if (number > 0 && (WP_SIGNAL_BIT(number) & WP_SAMPLE_SIGNALS) && sampler &&
            sampler->sent(&taken))
            continue;
        if (number > 0 && info)
            *info = taken;
        return number;
    }
}

WP_HOOK(WP_HOOKS_ALWAYS, int, sigwaitinfo, (const sigset_t *set, siginfo_t *info), (set, info)) {
    return WP_HOOKED(sigtimedwait)(set, info, NULL);
}

WP_HOOK(WP_HOOKS_ALWAYS, int, sigwait, (const sigset_t *set, int *number), (set, number)) {
    if (!(wp_sigmask_of(set) & WP_SAMPLE_SIGNALS))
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
