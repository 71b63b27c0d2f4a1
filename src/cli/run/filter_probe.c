#include "cli/run/filter_probe.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/syscall.h"

/* Each has the arguments that a filter is likely to look at, and others that make it fail. */
// clang-format off
static const long calls[][4] = {
    {SYS_memfd_create, 0, MFD_CLOEXEC | MFD_ALLOW_SEALING}, {SYS_ftruncate, -1},
    {SYS_fcntl, -1, F_ADD_SEALS}, {SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC},
    {SYS_connect, -1}, {SYS_getsockopt, -1, SOL_SOCKET, SO_PEERCRED}, {SYS_sendmsg, -1},
    {SYS_timer_create, INT32_MAX}, {SYS_timer_settime, -1}, {SYS_timer_delete, -1},
    {SYS_prctl, PR_GET_NAME}, {SYS_sigaltstack}, {SYS_madvise, 1, 0, MADV_DONTDUMP}, {SYS_mremap, 1},
    {SYS_getrandom}, {SYS_getcwd}, {SYS_tgkill}, {SYS_sched_yield}, {SYS_rt_sigpending},
    {SYS_rt_sigtimedwait}, {SYS_rt_sigqueueinfo}, {SYS_rt_tgsigqueueinfo}, {SYS_capget},
    {SYS_getresuid}, {SYS_getresgid}, {SYS_munlock}, {SYS_process_vm_readv}, {SYS_pidfd_open},
    {SYS_getrusage}, {SYS_close_range, 1, 0}, {SYS_perf_event_open},
};
// clang-format on

/* Makes the calls from *next on, and leaves *next at the one that it did not survive. */
static bool try_calls(volatile size_t *next, size_t count) {
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_DUMPABLE, 0); /* no core */
        for (; *next < count; ++*next)
            wp_syscall(calls[*next][0], calls[*next][1], calls[*next][2], calls[*next][3]);
        _exit(0);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && *next < count;
}

void wp_probe_filters(const struct wp_options *options, struct wp_forbidden_calls *forbidden) {
    *forbidden = (struct wp_forbidden_calls){0};
    wp_sandbox_read(getenv(WP_FILTERS_VARIABLE) ?: "");
    size_t *next = prctl(PR_GET_SECCOMP) > 0
                       ? wp_pages_map(NULL, sizeof *next, PROT_READ | PROT_WRITE,
                                      MAP_SHARED | MAP_ANONYMOUS, -1)
                       : NULL;
    if (!next)
        return;
    /* Service managers forbid the last as a rule, and each kill goes in the system's log. */
    while (try_calls(next, WP_COUNT(calls) - (options->clock != WP_CLOCK_PERF)))
        forbidden->numbers[forbidden->count++] = calls[(*next)++][0];
    wp_pages_free(next, sizeof *next);
    if (forbidden->count)
        wp_sandbox_forbid(forbidden->numbers, forbidden->count);
}
