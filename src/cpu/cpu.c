#include "cpu/cpu.h"

#include "base/clock.h"
#include "cpu/timers.h"
#include "cpu/unsampled.h"
#include "host/sample.h"
#include "host/signals/dispositions.h"

static _Atomic bool running, recording, uses_perf, has_used_perf;
static _Atomic uint64_t period, tick;

static void disarm(struct wp_thread *thread) {
    wp_timer_destroy(thread, (uint32_t)atomic_fetch_and(&thread->timer, ~(uint64_t)UINT32_MAX));
}

static uint32_t create_timer(struct wp_thread *thread, int32_t tid, int signal) {
    uint32_t timer = uses_perf ? wp_timer_create_perf(thread, tid, signal, period) : WP_TIMER_NONE;
    timer = timer ?: wp_timer_create(thread, tid, signal, WP_MAX(period, tick), tick);
    struct wp_store *store = wp_process->store;
    if (!timer && store &&
        (!wp_sandbox_allows_any(SYS_timer_create) ||
         (!wp_syscall(SYS_tgkill, wp_getpid(), tid, 0) && tid != wp_getpid())))
        wp_store_note(store,
                      wp_sandbox_allows_any(SYS_timer_create)
                          ? "some threads have no CPU samples, because the kernel refused them a "
                            "timer; raise the limit on pending signals (ulimit -i)."
                          : "some threads have no CPU samples, because a seccomp filter forbids "
                            "timer_create.");
    return timer;
}

/* Any thread may call this for any record, while its thread moves to another signal or ends. */
static void arm(struct wp_thread *thread) {
    if (running)
        wp_unsampled_thread_covered(thread);
    while (running && !thread->ours) {
        uint64_t idle = thread->timer, arming = idle | WP_TIMER_ARMING;
        int signal = thread->signal;
        if (!idle || (uint32_t)idle || !signal ||
            !atomic_compare_exchange_strong(&thread->timer, &idle, arming))
            return;
        uint32_t timer = wp_claim_sample_signal(signal)
                             ? create_timer(thread, (int32_t)(idle >> 32), signal)
                             : WP_TIMER_NONE;
        if (!atomic_compare_exchange_strong(&thread->timer, &arming, idle | timer)) {
            wp_timer_destroy(thread, timer);
            return;
        }
        if (running && signal == thread->signal)
            return;
        disarm(thread);
    }
}

static void retire(struct wp_thread *thread, uint64_t timer) {
    wp_timer_destroy(thread, (uint32_t)timer);
    if (running)
        wp_unsampled_thread_ending(thread, recording);
}

static bool sent(const siginfo_t *info) {
    return wp_timer_thread(info) || (info->si_code == POLL_IN && has_used_perf);
}

/* 0 when only the stack is wanted, for the observer. */
static wp_handle sample(struct wp_store *store, struct wp_thread *thread,
                        const ucontext_t *context) {
    struct wp_sampling *sampling = &thread->in_signal;
    struct wp_writing *writing = &sampling->writing;
    wp_regs_from_context(&sampling->walk.start, context);
    sampling->walk.memory =
        wp_memory_of_stack(&thread->stack, sampling->walk.start.value[WP_REG_SP]);
    wp_sample_begin(sampling, store);
    for (;;) {
        struct wp_counter_key key = {.stack = wp_sample_stack(sampling), .group = WP_GROUP_CPU};
        thread->running_stack =
            writing->is_full ? 0
                             : wp_handle_of(writing->generation, writing->segment, 0, key.stack);
        if (!recording) {
            if (wp_store_again(writing))
                continue;
            return 0;
        }
        char name[16];
        wp_sample_thread_name(name);
        wp_handle counter = wp_sample_finish(sampling, thread, key, 0, name);
        if (counter)
            return counter;
    }
}

static void take(const siginfo_t *info, const ucontext_t *context) {
    struct wp_store *store = wp_process_store();
    struct wp_thread *timed = wp_timer_thread(info);
    if (!store || !running || wp_tls.inside)
        return;
    struct wp_thread *thread = wp_tls.thread ?: wp_thread_adopt(timed);
    if (timed && timed != thread) { /* it was found in /proc just as it made its own record */
        if (timed->tid == wp_gettid())
            wp_thread_forget(timed);
        return;
    }
    if (!thread)
        return;
    wp_handle counter = sample(store, thread, context);
    if (!counter)
        return;
    uint64_t time = timed ? WP_MAX(period, tick) * (1 + (uint32_t)info->si_overrun) : period;
    wp_sample_add(store, thread, counter, 1, time);
    thread->sampled_time += time;
}

void wp_cpu_arm_all(void) {
    WP_EACH_THREAD (thread)
        arm(thread);
}

enum wp_clock wp_cpu_start(uint32_t hz, enum wp_clock clock, bool records) {
    static const struct wp_sampler sampler = {sent, take, arm, disarm, retire};
    if (running && recording != records)
        wp_cpu_stop();
    if (!running) {
        tick = wp_tick();
        period = WP_SECOND / hz;
        uses_perf = clock == WP_CLOCK_PERF && wp_timer_perf_works();
        has_used_perf = has_used_perf || uses_perf;
        recording = records;
        wp_sampler = &sampler;
        wp_unsampled_reset(uses_perf ? period : WP_MAX(period, tick));
        running = true;
        wp_cpu_arm_all();
    }
    return uses_perf ? WP_CLOCK_PERF : WP_CLOCK_TIMER;
}

void wp_cpu_stop(void) {
    running = false;
    WP_EACH_THREAD (thread)
        disarm(thread);
}

void wp_cpu_forked(void) {
    running = false;
    /* perf's mappings are not inherited. Fill their holes before the host maps something there. */
    for (uint32_t i = 0; has_used_perf && i < WP_MIN(wp_thread_table_used, WP_MAX_THREADS); i++)
        if (wp_thread_table[i])
            wp_timer_destroy(wp_thread_table[i], WP_TIMER_PERF);
}
