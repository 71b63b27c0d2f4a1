#include "cli/inject/host_filters.h"

#include "cli/inject/target.h"

#if WP_CAN_INJECT

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "base/syscall.h"

#define WAY_OUT "start it under `wickprof run`, which keeps within a filter"

enum { STRICT = 1, LONGEST_FILTER = 4096 };

static bool may_read_filters(void) {
    enum { SYS_ADMIN = 21 };
    uint32_t header[] = {0x20080522 /* version 3 */, 0}, capabilities[6] = {0};
    wp_syscall(SYS_capget, header, capabilities);
    return (capabilities[0] >> SYS_ADMIN & 1) && prctl(PR_GET_SECCOMP) <= 0;
}

int wp_host_filters_find(pid_t pid, bool *has_filters, struct wp_error *error) {
    wp_pids tids = {0};
    wp_list_threads(pid, &tids);
    long first = -1;
    bool is_strict = false, differ = false;
    *has_filters = false;
    for (size_t i = 0; i < tids.count; i++) {
        long mode = wp_thread_status(pid, tids.items[i], "Seccomp");
        long count = mode > 0 ? wp_thread_status(pid, tids.items[i], "Seccomp_filters") : mode;
        *has_filters |= mode > 0;
        is_strict |= mode == STRICT;
        differ |= first >= 0 && count >= 0 && count != first;
        first = first < 0 ? count : first;
    }
    free(tids.items);
    if (is_strict || differ)
        return wp_fail(error, EPERM, "%s, which could kill it; " WAY_OUT,
                       is_strict ? "it is in seccomp's strict mode"
                                 : "its threads have different seccomp filters");
    if (*has_filters && !may_read_filters())
        return wp_fail(error, EPERM,
                       "it has a seccomp filter that could kill it, and only root outside "
                       "any container may read that; use sudo there, or " WAY_OUT);
    return 0;
}

/* Beside those of ordinary code: what the stub, the loader and the allocator call. */
static bool allows_loading(void) {
    static const long calls[] = {
        SYS_restart_syscall, SYS_rt_sigreturn,  SYS_rt_sigpending, SYS_close_range,
        SYS_socket,          SYS_recvmsg,       SYS_sendto,        SYS_nanosleep,
        SYS_ppoll,           SYS_gettid,        SYS_tgkill,        SYS_sched_getaffinity,
        SYS_sched_yield,     SYS_clock_gettime, SYS_getrandom,     SYS_timer_delete};
    for (size_t i = 0; i < WP_COUNT(calls); i++)
        if (!wp_sandbox_allows_any(calls[i]))
            return false;
    return wp_sandbox_allows_ordinary_code() && wp_handover_is_allowed();
}

int wp_host_filters_judge(pid_t tid, char text[static WP_SANDBOX_TEXT_MAX],
                          struct wp_error *error) {
    static struct wp_filter_step steps[LONGEST_FILTER];
    long count, index = 0;
    /* They stand in for our own for a moment, of which there are none. */
    while ((count = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index++, steps)) > 0)
        wp_sandbox_add(steps, (size_t)count);
    bool are_read = errno == ENOENT, are_harmless = allows_loading();
    wp_sandbox_write(text);
    wp_sandbox_size = 0;
    if (!are_read)
        return wp_fail(error, EPERM,
                       "it has a seccomp filter that could kill it, and the kernel does "
                       "not let us read that; " WAY_OUT);
    return are_harmless ? 0
                        : wp_fail(error, EPERM,
                                  "its seccomp filter could kill it for loading a "
                                  "library or starting a thread; " WAY_OUT);
}

#endif
