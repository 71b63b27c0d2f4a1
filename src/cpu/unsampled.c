#include "cpu/unsampled.h"

#include "base/clock.h"
#include "host/sample.h"

enum { ENDINGS_BETWEEN_SUMS = 16 };

static _Atomic uint64_t accounted; /* the process's time at the start, and what ended threads had */
static _Atomic uint64_t reported;
static _Atomic int32_t endings, covered_threads;

static _Atomic uint64_t sample_period;
static _Atomic int64_t shortfall;       /* of ended threads' samples, against their clocks */
static _Atomic uint64_t left_to_chance; /* of those threads' time: at most a period each */

/* 0 when the thread is gone. */
static uint64_t clock_of(int32_t tid) {
    return wp_cpu_clock(wp_thread_clock(tid));
}

void wp_unsampled_reset(uint64_t period) {
    WP_EACH_THREAD (thread)
        thread->clock_at_start = thread->sampled_time = 0;
    sample_period = period;
    shortfall = 0;
    left_to_chance = 0;
    accounted = wp_cpu_clock(CLOCK_PROCESS_CPUTIME_ID);
    reported = 0;
    endings = covered_threads = 0;
}

void wp_unsampled_thread_covered(struct wp_thread *thread) {
    if (thread->clock_at_start)
        return;
    uint64_t clock = clock_of(thread->tid);
    thread->clock_at_start = clock;
    covered_threads += clock != 0;
}

/* The part of the shortfall that exceeds a standard deviation of the sampling. */
static uint64_t missed_by_ticks(void) {
    uint64_t period = sample_period, variance = left_to_chance / period, deviation = 0;
    for (uint64_t bit = 1u << 31; bit; bit >>= 1)
        if ((deviation + bit) * (deviation + bit) <= variance)
            deviation += bit;
    return (uint64_t)WP_MAX(shortfall - (int64_t)((deviation + 1) * period), (int64_t)0);
}

/* A thread that ends meanwhile may be counted twice but is never missed, so races only delay. */
static void settle(void) {
    uint64_t total = wp_cpu_clock(CLOCK_PROCESS_CPUTIME_ID) + missed_by_ticks(), covered = 0;
    WP_EACH_THREAD (thread) {
        uint64_t start = thread->clock_at_start, now = start ? clock_of(thread->tid) : 0;
        if (now < start)
            return;
        covered += now - start;
    }
    covered += accounted;
    uint64_t before = reported;
    if (total <= covered + before ||
        !atomic_compare_exchange_strong(&reported, &before, total - covered))
        return;
    wp_handle counter =
        wp_sample_caller(&(struct wp_subject){.group = WP_GROUP_CPU, .instead = WP_MARK_UNSAMPLED});
    if (counter)
        wp_sample_add(wp_process->store, NULL, counter, 0, total - covered - before);
}

void wp_unsampled_thread_ending(struct wp_thread *thread, bool records) {
    uint64_t start = thread->clock_at_start, now = start ? clock_of(thread->tid) : 0;
    if (now < start) { /* it ended unseen, so the sums can never agree again */
        accounted = UINT64_MAX / 2;
    } else {
        accounted += now - start;
        shortfall += (int64_t)(now - start - thread->sampled_time);
        left_to_chance += WP_MIN(now - start, (uint64_t)sample_period);
    }
    thread->clock_at_start = 0;
    covered_threads -= start != 0;
    /* A sum reads every thread's clock, so more threads make it rarer. */
    if (records && !thread->ours && ++endings >= ENDINGS_BETWEEN_SUMS + covered_threads) {
        endings = 0;
        settle();
    }
}
