#include "cpu/timers.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/pages.h"
#include "base/random.h"
#include "host/process.h"

/* The kernel's layouts, which musl has no headers for. */
struct kernel_sigevent {
    void *value;
    int32_t signal, notify, tid;
    char padding[64 - sizeof(void *) - 12];
};

struct perf_attributes {
    uint32_t type, size;
    uint64_t config, sample_period, sample_type, read_format, flags;
    uint32_t wakeup_events, breakpoint_type;
    uint64_t config1;
};

enum {
    NOTIFY_THREAD = 4,
    PERF_SOFTWARE = 1,
    PERF_TASK_CLOCK = 1,
    /* A signal raised in the kernel would interrupt system calls. */
    PERF_USER_ONLY = 1 << 5 | 1 << 6,
    PERF_CLOSE_ON_EXEC = 8,
    PERF_CONTROL_SIZE = 1, /* rounded up to the one page that perf maps with no buffer */
};

uint32_t wp_timer_create(struct wp_thread *thread, int32_t tid, int signal, uint64_t period,
                         uint64_t tick) {
    struct kernel_sigevent event = {.value = (void *)&wp_thread_table[thread->index],
                                    .signal = signal,
                                    .notify = NOTIFY_THREAD,
                                    .tid = tid};
    int32_t id = 0;
    if (wp_syscall(SYS_timer_create, wp_thread_clock(tid), &event, &id))
        return WP_TIMER_NONE;
    /* The kernel looks at the timer once a tick. Starting it a random number of whole ticks in
     * gives a thread of any length, however short, the right chance of a sample. */
    uint64_t first = 1000 + wp_random(wp_thread_random()) % period / tick * tick;
    long times[4] = {(long)(period / WP_SECOND), (long)(period % WP_SECOND),
                     (long)(first / WP_SECOND), (long)(first % WP_SECOND)};
    wp_syscall(SYS_timer_settime, id, 0, times, NULL);
    return (uint32_t)id + WP_TIMER_FIRST_ID;
}

static int open_perf_clock(int32_t tid, uint64_t period) {
    struct perf_attributes attributes = {.type = PERF_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_TASK_CLOCK,
                                         .sample_period = period,
                                         .flags = PERF_USER_ONLY};
    return (int)wp_syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_CLOSE_ON_EXEC);
}

bool wp_timer_perf_works(void) {
    int fd = open_perf_clock(0, WP_SECOND);
    return fd >= 0 && !wp_syscall(SYS_close, fd);
}

uint32_t wp_timer_create_perf(struct wp_thread *thread, int32_t tid, int signal, uint64_t period) {
    int fd = open_perf_clock(tid, period);
    if (fd < 0)
        return WP_TIMER_NONE;
    /* A mapping keeps the event and its signal alive, so no descriptor stays in the host. */
    struct f_owner_ex owner = {F_OWNER_TID, tid};
    void *page = wp_thread_sampler_page(thread);
    bool works = !wp_syscall(SYS_fcntl, fd, F_SETOWN_EX, &owner) &&
                 !wp_syscall(SYS_fcntl, fd, F_SETSIG, signal) &&
                 wp_pages_map(page, PERF_CONTROL_SIZE, PROT_READ, MAP_SHARED, fd) &&
                 !wp_syscall(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    if (!works)
        wp_timer_destroy(thread, WP_TIMER_PERF);
    wp_syscall(SYS_close, fd);
    return works ? WP_TIMER_PERF : WP_TIMER_NONE;
}

void wp_timer_destroy(struct wp_thread *thread, uint32_t timer) {
    if (timer == WP_TIMER_PERF)
        wp_pages_private(wp_thread_sampler_page(thread), PERF_CONTROL_SIZE);
    else if (timer >= WP_TIMER_FIRST_ID)
        wp_syscall(SYS_timer_delete, timer - WP_TIMER_FIRST_ID);
}

struct wp_thread *wp_timer_thread(const siginfo_t *info) {
    uintptr_t offset = (uintptr_t)info->si_value.sival_ptr - (uintptr_t)wp_thread_table;
    if (info->si_code != SI_TIMER || offset >= sizeof wp_thread_table)
        return NULL;
    return wp_thread_table[offset / sizeof *wp_thread_table];
}
