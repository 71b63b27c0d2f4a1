#include "cpu/kernel_time.h"

#include "base/clock.h"
#include "base/random.h"
#include "cpu/timers.h"
#include "host/process.h"

/* From the end of one handler to the start of the next, if its signal is waiting. */
#define SIGNAL_TURNAROUND (WP_MILLISECOND / 50)

static uint64_t stride_of(struct wp_cpu_rates rates) {
    return WP_MAX((rates.period + rates.tick / 2) / rates.tick, (uint64_t)1) * rates.tick;
}

/* Times are compared to within half a tick, since a hypervisor's share is taken off each. */
static void await_probe(struct wp_cpu_state *cpu, uint32_t timer, uint64_t now,
                        struct wp_cpu_rates rates) {
    uint64_t at = cpu->next_probe - rates.tick / 2;
    if (at > now + rates.tick)
        at -= rates.tick;
    /* It repeats only in case a signal is lost. */
    wp_timer_set(timer, TIMER_ABSTIME, at, 4 * stride_of(rates));
}

uint32_t wp_kernel_time_start(struct wp_thread *thread, int32_t tid, int signal,
                              struct wp_cpu_rates rates) {
    struct wp_cpu_state *cpu = &thread->cpu;
    uint32_t timer = wp_timer_create(thread, wp_ticking_clock(tid, WP_ALL_TICKS), tid, signal);
    uint64_t now = wp_cpu_clock(wp_ticking_clock(tid, WP_ALL_TICKS));
    cpu->system_time = (int64_t)(now - wp_cpu_clock(wp_ticking_clock(tid, WP_USER_TICKS)));
    cpu->next_probe =
        now + (1 + wp_random(wp_thread_random()) % (stride_of(rates) / rates.tick)) * rates.tick;
    await_probe(cpu, timer, now, rates);
    return timer;
}

/* Ticks may find a paced loop in the kernel too often or too seldom. So each weight moves towards
 * what no sample has stood for yet, though slowly: that may have come from another stack. */
static uint64_t corrected(struct wp_thread *thread, int64_t weight, int64_t period) {
    enum { SLOWNESS = 8, MOST_GROWTH = 4, PERIODS_REMEMBERED = 64 };
    int64_t clock = (int64_t)wp_cpu_clock(wp_thread_clock(thread->tid));
    thread->cpu.counted_until =
        WP_MAX(thread->cpu.counted_until, clock - weight - PERIODS_REMEMBERED * period);
    /* On average, half a period is yet to be counted by perf's next sample. */
    int64_t excess = clock - thread->cpu.counted_until - period / 2 - weight;
    /* A thread's samples never run far ahead of its clock, whatever the ticks find. */
    int64_t most =
        WP_MIN(MOST_GROWTH * weight, weight + excess + WP_MAX(SLOWNESS * period, weight));
    return (uint64_t)WP_MAX(WP_MIN(weight + excess / SLOWNESS, most), (int64_t)0);
}

uint64_t wp_kernel_time_probe(struct wp_thread *thread, struct wp_cpu_rates rates) {
    struct wp_cpu_state *cpu = &thread->cpu;
    /* Then the tick found it taking perf's sample, whose period includes that work. */
    bool follows_sample = wp_now() - cpu->perf_sample_end < SIGNAL_TURNAROUND;
    uint64_t now = wp_cpu_clock(wp_ticking_clock(thread->tid, WP_ALL_TICKS)),
             stride = stride_of(rates);
    int64_t system_time =
        (int64_t)(now - wp_cpu_clock(wp_ticking_clock(thread->tid, WP_USER_TICKS)));
    int64_t grown = system_time - cpu->system_time;
    cpu->system_time = system_time;
    uint64_t probes = 0;
    if (now + rates.tick / 2 >= cpu->next_probe) {
        probes = 1 + (now + rates.tick / 2 - cpu->next_probe) / stride; /* in one long call */
        cpu->next_probe += probes * stride;
        if (stride > rates.tick) /* so as to keep step with no loop */
            cpu->next_probe += wp_random_below(wp_thread_random(), 3) * rates.tick - rates.tick;
        cpu->next_probe = WP_MAX(cpu->next_probe, now + rates.tick);
    }
    await_probe(cpu, (uint32_t)thread->timer, now, rates);
    if (!probes || follows_sample || grown < (int64_t)rates.tick / 2)
        return 0;
    return corrected(thread, (int64_t)WP_MIN(probes * stride, (uint64_t)grown + stride),
                     (int64_t)rates.period);
}
