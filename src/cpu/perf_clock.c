#include "cpu/perf_clock.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/pages.h"
#include "base/random.h"
#include "host/process.h"
#include "host/signals/dispositions.h"

#ifndef MAP_FIXED_NOREPLACE
#define MAP_FIXED_NOREPLACE 0x100000
#endif

#define PERF_REMOVED_ON_EXEC (UINT64_C(1) << 36) /* from Linux 5.13 */

/* The kernel's layout, which musl has no header for. */
struct perf_attributes {
    uint32_t type, size;
    uint64_t config, sample_period, sample_type, read_format, flags;
    uint32_t wakeup_events, breakpoint_type;
    uint64_t config1;
};

enum {
    PERF_SOFTWARE = 1,
    PERF_TASK_CLOCK = 1,
    PERF_DISABLED = 1,
    PERF_USER_ONLY = 1 << 5 | 1 << 6,
    PERF_CLOSE_ON_EXEC = 8,
    PERF_ENABLE = 0x2400,
    PERF_CONTROL_SIZE = 1, /* rounded up to the one page that perf maps with no buffer */

    MOST_CLOCKS = 256,
    PART_OF_LOCKED_MEMORY = 4, /* each clock's page counts against the limit */
    NEW_THREADS_AT_ONCE = 64,
    NEW_THREADS_A_SECOND = 100,
};

static _Atomic bool is_forced, is_refused, was_used, is_new_child;
static _Atomic uint32_t open_clocks, most_clocks;

/* For each record's page: above 0 from before perf maps it until after we have it back. A child
 * inherits a hole there, and the page is lost if the host fills that before we do. */
enum { PAGE_IS_LOST = UINT8_MAX };
static _Atomic uint8_t page_loans[WP_MAX_THREADS];

void wp_perf_clocks_configure(enum wp_clock choice) {
    uint64_t locked[2] = {0, 0};
    wp_syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, locked);
    uint64_t pages = locked[0] / PART_OF_LOCKED_MEMORY / getauxval(AT_PAGESZ);
    is_forced = choice == WP_CLOCK_PERF;
    is_refused = false;
    most_clocks = choice == WP_CLOCK_TIMER ? 0
                  : is_forced              ? UINT32_MAX
                                           : (uint32_t)WP_MIN(pages, (uint64_t)MOST_CLOCKS);
}

/* A host's own perf signals could not be told from ours. */
bool wp_perf_clock_is_available(int signal) {
    return !is_refused && open_clocks < most_clocks && (is_forced || !wp_host_handles(signal));
}

bool wp_perf_clocks_are_refused(void) {
    return is_refused;
}

bool wp_perf_clocks_are_forced(void) {
    return is_forced;
}

bool wp_perf_clock_suits_new_thread(void) {
    static _Atomic uint64_t paid_until;
    /* Most children exec or end before their first sample. */
    if (is_new_child && atomic_exchange(&is_new_child, false))
        return is_forced;
    /* The answer must not depend on when the next tick is due. If it did, ticks would find the
     * threads that are left to them too often or too seldom. Hence the fine clock, and chance. */
    const uint64_t cost = WP_SECOND / NEW_THREADS_A_SECOND, now = wp_now();
    uint64_t until = WP_MAX((uint64_t)paid_until, now);
    if (until >= now + NEW_THREADS_AT_ONCE * cost)
        return is_forced;
    paid_until = until + wp_random(wp_thread_random()) % (2 * cost);
    return true;
}

static long open_event(int32_t tid, uint64_t period) {
    /* Filters kill for this call as a rule, and one may have come since the last look. */
    if (!is_forced && (wp_sandbox_size || wp_syscall(SYS_prctl, PR_GET_SECCOMP) > 0))
        return -EPERM;
    struct perf_attributes attributes = {.type = PERF_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_TASK_CLOCK,
                                         .sample_period = period,
                                         .flags =
                                             PERF_USER_ONLY | PERF_DISABLED | PERF_REMOVED_ON_EXEC};
    long fd = wp_syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_CLOSE_ON_EXEC);
    if (fd != -EINVAL)
        return fd;
    attributes.flags &= ~PERF_REMOVED_ON_EXEC;
    return wp_syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_CLOSE_ON_EXEC);
}

static bool open_clock(struct wp_thread *thread, int32_t tid, int signal, uint64_t period) {
    long fd = open_event(tid, period);
    if (fd < 0) {
        if (fd != -EMFILE && fd != -ENFILE && fd != -ENOMEM && fd != -ESRCH)
            is_refused = true;
        return false;
    }
    page_loans[thread->index]++;
    was_used = thread->cpu.has_perf = thread->cpu.may_get_perf = true;
    open_clocks++;
    /* A mapping keeps the event and its signal alive, so no descriptor stays in the host. */
    struct f_owner_ex owner = {F_OWNER_TID, tid};
    bool works = !wp_syscall(SYS_fcntl, fd, F_SETOWN_EX, &owner) &&
                 !wp_syscall(SYS_fcntl, fd, F_SETSIG, signal) &&
                 wp_pages_map(wp_thread_sampler_page(thread), PERF_CONTROL_SIZE, PROT_READ,
                              MAP_SHARED, (int)fd) &&
                 !wp_syscall(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    /* A host that closes every descriptor may have a file of its own under this number by now. */
    long enabled = wp_syscall(SYS_ioctl, fd, PERF_ENABLE, 0);
    if (enabled != -ENOTTY && enabled != -EBADF)
        wp_syscall(SYS_close, fd);
    if (!works || enabled)
        wp_perf_clock_close(thread);
    return works && !enabled;
}

/* A child with the descriptor would keep the clock and its signals alive after we had closed it. */
bool wp_perf_clock_open(struct wp_thread *thread, int32_t tid, int signal, uint64_t period) {
    if (page_loans[thread->index] == PAGE_IS_LOST || !wp_process_hold_forks())
        return false;
    bool is_open = open_clock(thread, tid, signal, period);
    wp_process_release_forks();
    return is_open;
}

void wp_perf_clock_close(struct wp_thread *thread) {
    if (thread->cpu.has_perf && atomic_exchange(&thread->cpu.has_perf, false)) {
        wp_pages_private(wp_thread_sampler_page(thread), PERF_CONTROL_SIZE);
        page_loans[thread->index]--;
        open_clocks--;
    }
}

bool wp_perf_clock_sent(const siginfo_t *info) {
    return info->si_code == POLL_IN && was_used &&
           (!wp_host_handles(info->si_signo) || (wp_tls.thread && wp_tls.thread->cpu.may_get_perf));
}

void wp_perf_clocks_forked(void) {
    for (uint32_t i = 0; was_used && i < WP_MIN(wp_thread_table_used, WP_MAX_THREADS); i++) {
        if (!page_loans[i])
            continue;
        wp_thread_table[i]->cpu.has_perf = false;
        bool is_filled = wp_pages_map(wp_thread_sampler_page(wp_thread_table[i]), PERF_CONTROL_SIZE,
                                      PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
        page_loans[i] = is_filled ? 0 : PAGE_IS_LOST;
    }
    open_clocks = 0;
    is_new_child = true;
}
