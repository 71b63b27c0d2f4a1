#include "cpu/cpu.h"

#include "base/clock.h"
#include "base/random.h"
#include "cpu/clock_choice.h"
#include "cpu/kernel_time.h"
#include "cpu/perf_clock.h"
#include "cpu/timers.h"
#include "host/sample.h"
#include "host/signals/dispositions.h"
#include "host/thread_name.h"

#define SHORTEST_PERIOD (WP_MILLISECOND / 4)

static _Atomic bool running, recording, feeds_wall;
static _Atomic uint64_t period, tick;

/* Programs pace their loops at round times. This period is a little longer than the one asked for,
 * by a golden part, so that samples sweep evenly through any such loop. */
static struct wp_cpu_rates perf_rates(void) {
    return (struct wp_cpu_rates){period + period * 382 / 10000, tick};
}

static void destroy(struct wp_thread *thread, uint64_t timer) {
    if ((uint32_t)timer < WP_TIMER_FIRST_ID)
        return;
    wp_perf_clock_close(thread);
    wp_timer_destroy((uint32_t)timer);
}

static void disarm(struct wp_thread *thread) {
    destroy(thread, atomic_fetch_and(&thread->timer, ~(uint64_t)UINT32_MAX));
}

/* A first period of random length gives a thread of any length the right chance of a sample. */
static uint32_t start_with_perf(struct wp_thread *thread, int32_t tid, int signal) {
    struct wp_cpu_state *cpu = &thread->cpu;
    struct wp_cpu_rates rates = perf_rates();
    uint64_t chance = WP_MAX(wp_random(wp_thread_random()) % rates.period, SHORTEST_PERIOD);
    cpu->perf_period = cpu->is_settled ? rates.period : chance;
    cpu->perf_from = wp_cpu_clock(wp_thread_clock(tid));
    if (!wp_perf_clock_open(thread, tid, signal, cpu->perf_period))
        return WP_TIMER_NONE;
    cpu->counted_until = (int64_t)(cpu->perf_from + cpu->perf_period - rates.period);
    uint32_t timer = wp_kernel_time_start(thread, tid, signal, rates);
    if (!timer)
        wp_perf_clock_close(thread);
    return timer;
}

static uint32_t start_with_ticks(struct wp_thread *thread, int32_t tid, int signal) {
    uint32_t timer = wp_timer_create(thread, wp_thread_clock(tid), tid, signal);
    uint64_t every = WP_MAX(period, tick);
    wp_timer_set(timer, 0, 1000 + wp_random(wp_thread_random()) % every / tick * tick, every);
    return timer;
}

static uint32_t start(struct wp_thread *thread, int32_t tid, int signal) {
    /* perf's signal does not say whom it is for, so the thread must know its own record. A
     * visitor cannot be sure of that for another thread, nor of its mask. */
    bool knows_record =
        wp_process_is_visited ? thread == wp_tls.thread : thread->state == WP_THREAD_LIVE;
    bool tries_perf = knows_record && !thread->cpu.choice.prefers_ticks &&
                      wp_perf_clock_is_available(signal) &&
                      (thread->cpu.is_settled || wp_perf_clock_suits_new_thread());
    uint32_t timer = tries_perf ? start_with_perf(thread, tid, signal) : WP_TIMER_NONE;
    timer = timer ?: start_with_ticks(thread, tid, signal);
    struct wp_store *store = wp_process->store;
    if (store) {
        store->cpu_timers++;
        store->uses_perf |= thread->cpu.has_perf;
    }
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
static void arm_as(struct wp_thread *thread, bool is_settled) {
    while (running && !thread->ours) {
        uint64_t idle = thread->timer, arming = idle | WP_TIMER_ARMING;
        int signal = thread->signal;
        if (!idle || (uint32_t)idle || !signal ||
            !atomic_compare_exchange_strong(&thread->timer, &idle, arming))
            return;
        thread->cpu.is_settled = is_settled;
        uint32_t timer = wp_claim_sample_signal(signal)
                             ? start(thread, (int32_t)(idle >> 32), signal)
                             : WP_TIMER_NONE;
        if (!atomic_compare_exchange_strong(&thread->timer, &arming, idle | timer)) {
            destroy(thread, timer);
            return;
        }
        if (running && signal == thread->signal)
            return;
        disarm(thread);
    }
}

static void arm(struct wp_thread *thread) {
    arm_as(thread, false);
}

static void make_way(int signal) {
    WP_EACH_THREAD (thread)
        if (thread->cpu.has_perf && thread->signal == signal &&
            !wp_perf_clock_is_available(signal)) {
            disarm(thread);
            arm(thread);
        }
}

static bool sent(const siginfo_t *info) {
    return wp_timer_thread(info) || wp_perf_clock_sent(info);
}

/* 0 when only the stack is wanted, for `threads`. */
static wp_handle sample(struct wp_store *store, struct wp_thread *thread,
                        const ucontext_t *context) {
    struct wp_sampling *sampling = &thread->in_signal;
    struct wp_writing *writing = &sampling->writing;
    wp_regs_from_context(&sampling->walk.start, context);
    sampling->walk.memory =
        wp_memory_of_stack(&thread->stack, sampling->walk.start.value[WP_REG_SP]);
    wp_sample_begin(sampling, store);
    for (;;) {
        struct wp_counter_key key = {.stack = wp_sample_stack(sampling),
                                     .group = recording ? WP_GROUP_CPU : WP_GROUP_WALL,
                                     .state = feeds_wall ? WP_STATE_RUNNING : WP_STATE_NONE};
        thread->running_stack =
            writing->is_full ? 0
                             : wp_handle_of(writing->generation, writing->segment, 0, key.stack);
        if (!recording && !key.state) {
            if (wp_store_again(writing))
                continue;
            return 0;
        }
        char name[16];
        wp_thread_name_ask(name);
        wp_handle counter = wp_sample_finish(sampling, thread, key, 0, name);
        if (counter)
            return counter;
    }
}

/* perf's clock also runs while a hypervisor has the core, which the thread's own does not. */
static uint64_t weigh_user_time(struct wp_thread *thread) {
    struct wp_cpu_state *cpu = &thread->cpu;
    uint64_t now = wp_cpu_clock(wp_thread_clock(thread->tid)), whole = perf_rates().period;
    if (now < cpu->perf_from) /* a filter forbids the clock */
        return whole;
    uint64_t passed = now - cpu->perf_from;
    if (!cpu->is_settled) /* unless this is a repeat, because the first one fell in the kernel */
        return passed < cpu->perf_period * 3 / 2 + SHORTEST_PERIOD / 4 ? whole : 0;
    cpu->perf_from = passed < whole ? now : WP_MAX(cpu->perf_from + whole, now - whole / 4);
    return WP_MIN(passed, whole);
}

static uint64_t weigh_ticks(struct wp_thread *thread, int missed) {
    struct wp_clock_choice *choice = &thread->cpu.choice;
    uint64_t time = WP_MAX(period, tick) * (1 + (uint32_t)missed);
    thread->cpu.may_get_perf = false;
    bool was_missed = choice->prefers_ticks && wp_clock_choice_was_missed(choice, missed ? time : 0,
                                                                          wp_own_tick_time(), tick);
    return was_missed ? 0 : time;
}

/* Returns whether it should change clocks. */
static bool review_clock(struct wp_store *store, struct wp_thread *thread) {
    struct wp_cpu_state *cpu = &thread->cpu;
    struct wp_tick_verdict verdict = wp_lockstep_note(&cpu->pattern, wp_now(), tick, wp_own_usage);
    if (!verdict.is_known)
        return false;
    if (!cpu->has_perf && recording)
        store->in_lockstep += verdict.in_lockstep;
    bool can_have_perf = cpu->has_perf || wp_perf_clock_is_available(thread->signal);
    if ((can_have_perf || cpu->choice.prefers_ticks) && !wp_perf_clocks_are_forced())
        wp_clock_choice_review(&cpu->choice, &verdict);
    return can_have_perf && cpu->has_perf == cpu->choice.prefers_ticks;
}

static void take(const siginfo_t *info, const ucontext_t *context) {
    struct wp_store *store = wp_process_store();
    struct wp_thread *timed = wp_timer_thread(info);
    if (!store || !running)
        return;
    struct wp_thread *thread = wp_tls.thread ?: wp_tls.inside ? NULL : wp_thread_adopt(timed);
    if (thread && timed && timed != thread) {
        /* It was found in /proc just as it made its own record. */
        if (timed->tid == wp_gettid())
            wp_thread_forget(timed);
        return;
    }
    if (!thread)
        return;
    bool is_probe = timed && thread->cpu.has_perf;
    bool preferred_ticks = thread->cpu.choice.prefers_ticks;
    uint64_t time = is_probe ? wp_kernel_time_probe(thread, perf_rates())
                    : timed  ? weigh_ticks(thread, info->si_overrun)
                             : weigh_user_time(thread);
    thread->cpu.counted_until += (int64_t)time;
    wp_handle counter = time && !wp_tls.inside ? sample(store, thread, context) : 0;
    if (counter)
        wp_sample_add_over(store, thread, counter, 1, time, time);
    store->cpu_counted += time;
    if (!timed)
        thread->cpu.perf_sample_end = wp_now();
    bool settles = !is_probe && !thread->cpu.is_settled && !thread->cpu.choice.prefers_ticks &&
                   (!timed || wp_perf_clock_is_available(thread->signal));
    bool changes =
        time ? review_clock(store, thread) : preferred_ticks != thread->cpu.choice.prefers_ticks;
    if ((settles || changes) && (uint32_t)thread->timer >= WP_TIMER_FIRST_ID) {
        disarm(thread);
        arm_as(thread, true);
    }
}

void wp_cpu_arm_all(void) {
    WP_EACH_THREAD (thread)
        arm(thread);
}

void wp_cpu_start(uint32_t hz, enum wp_clock clock, uint32_t types) {
    bool records = types & WICK_CPU;
    feeds_wall = wp_types_shown(types) & WICK_WALL;
    static const struct wp_sampler sampler = {sent, take, arm, disarm, make_way, destroy};
    if (running && recording != records)
        wp_cpu_stop();
    if (running)
        return;
    tick = wp_tick();
    period = WP_SECOND / hz;
    wp_perf_clocks_configure(clock);
    recording = records;
    wp_sampler = &sampler;
    struct wp_store *store = wp_process->store;
    uint64_t used = records ? wp_cpu_clock(CLOCK_PROCESS_CPUTIME_ID) : 0;
    store->cpu_origin = records ? (used - store->cpu_counted) | 1 : 0;
    running = true;
    wp_cpu_arm_all();
}

void wp_cpu_stop(void) {
    running = false;
    if (wp_process->store)
        wp_process->store->cpu_origin = 0;
    WP_EACH_THREAD (thread)
        disarm(thread);
}

void wp_cpu_forked(void) {
    running = false;
    wp_perf_clocks_forked();
}
