#include "cpu/timers.h"

#include "base/clock.h"

/* The kernel's layout, which musl has no header for. */
struct kernel_sigevent {
    void *value;
    int32_t signal, notify, tid;
    char padding[64 - sizeof(void *) - 12];
};

enum { NOTIFY_THREAD = 4 };

uint32_t wp_timer_create(struct wp_thread *thread, clockid_t clock, int32_t tid, int signal) {
    struct kernel_sigevent event = {.value = (void *)&wp_thread_table[thread->index],
                                    .signal = signal,
                                    .notify = NOTIFY_THREAD,
                                    .tid = tid};
    int32_t id = 0;
    return wp_syscall(SYS_timer_create, clock, &event, &id) ? WP_TIMER_NONE
                                                            : (uint32_t)id + WP_TIMER_FIRST_ID;
}

void wp_timer_set(uint32_t timer, int flags, uint64_t first, uint64_t period) {
    long times[4] = {(long)(period / WP_SECOND), (long)(period % WP_SECOND),
                     (long)(first / WP_SECOND), (long)(first % WP_SECOND)};
    if (timer >= WP_TIMER_FIRST_ID)
        wp_syscall(SYS_timer_settime, timer - WP_TIMER_FIRST_ID, flags, times, NULL);
}

void wp_timer_destroy(uint32_t timer) {
    if (timer >= WP_TIMER_FIRST_ID)
        wp_syscall(SYS_timer_delete, timer - WP_TIMER_FIRST_ID);
}

struct wp_thread *wp_timer_thread(const siginfo_t *info) {
    uintptr_t offset = (uintptr_t)info->si_value.sival_ptr - (uintptr_t)wp_thread_table;
    if (info->si_code != SI_TIMER || offset >= sizeof wp_thread_table)
        return NULL;
    return wp_thread_table[offset / sizeof *wp_thread_table];
}
