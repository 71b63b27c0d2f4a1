#include "cpu/lockstep.h"

#include "base/clock.h"
#include "base/usage.h"

enum { LONGEST_LOOP = 64, MOST_PLACES = 4, LEAST_TICKS_OF_REST = 12 };

uint64_t wp_own_tick_time(void) {
    return wp_cpu_clock(wp_ticking_clock(0, WP_ALL_TICKS));
}

struct wp_thread_usage wp_own_usage(void) {
    struct wp_kernel_usage usage = wp_kernel_usage(RUSAGE_THREAD);
    return (struct wp_thread_usage){wp_cpu_clock(wp_thread_clock(0)), wp_own_tick_time(),
                                    (uint64_t)usage.sleeps, (uint64_t)usage.preemptions};
}

/* A number for the shortest loop in which the samples came at only a few of the ticks, and for
 * which ticks those were; or 0. By chance, fewer than one window in 10,000 has such a loop. */
static uint64_t find_loop(const uint32_t ticks[WP_TICK_WINDOW]) {
    for (uint32_t length = 2; length <= LONGEST_LOOP; length++) {
        uint64_t places = 0;
        uint32_t count = 0, most = WP_MIN(length / 2, (uint32_t)MOST_PLACES);
        for (size_t i = 0; i < WP_TICK_WINDOW && count <= most; i++) {
            uint64_t place = UINT64_C(1) << ticks[i] % length;
            count += !(places & place);
            places |= place;
        }
        if (count <= most)
            return places * (LONGEST_LOOP + 1) + length;
    }
    return 0;
}

/* A loop as short as a tick shows in another way: ticks find it running far too often or, if it
 * runs most of the time, hardly ever find it resting. */
static bool is_always_found(uint64_t tick_time, uint64_t cpu_time, uint64_t elapsed,
                            uint64_t tick) {
    uint64_t rest = elapsed - WP_MIN(cpu_time, elapsed);
    return tick_time > cpu_time * 8 / 5 ||
           (rest >= LEAST_TICKS_OF_REST * tick && tick_time > elapsed - rest / 4);
}

struct wp_tick_verdict wp_lockstep_note(struct wp_tick_pattern *pattern, uint64_t now,
                                        uint64_t tick, struct wp_thread_usage (*usage)(void)) {
    enum { EVERY_TICK = 1 };
    pattern->origin = pattern->origin ?: now;
    pattern->ticks[pattern->count++] = (uint32_t)((now - pattern->origin + tick / 2) / tick);
    if (pattern->count < WP_TICK_WINDOW)
        return (struct wp_tick_verdict){0};
    pattern->count = 0;
    struct wp_thread_usage used = usage();
    uint64_t cpu_time = used.cpu_time - pattern->cpu_time, sleeps = used.sleeps - pattern->sleeps;
    uint64_t tick_time = used.tick_time - pattern->tick_time;
    uint64_t elapsed = now - (pattern->ended ?: pattern->origin);
    /* The samples of a thread that never rests are regular too, because the timer is. */
    bool rests = sleeps >= WP_TICK_WINDOW / 2 && elapsed > cpu_time * 5 / 4;
    bool is_favoured = is_always_found(tick_time, cpu_time, elapsed, tick);
    uint64_t loop = !rests ? 0 : find_loop(pattern->ticks) ?: is_favoured ? EVERY_TICK : 0;
    /* One that drifts has other places in the next window, and is sampled fairly in the end. */
    bool holds = loop && loop == pattern->loop;
    struct wp_tick_verdict verdict = {
        .in_lockstep = holds ? (2 - pattern->held) * WP_TICK_WINDOW : 0,
        .switches = sleeps + (rests ? used.preemptions - pattern->preemptions : 0),
        .cpu_time = cpu_time,
        .elapsed = elapsed,
        .is_known = true,
        .has_fair_ticks = !loop && !is_favoured && tick_time > cpu_time * 3 / 5,
    };
    pattern->loop = loop;
    pattern->held = holds;
    pattern->ended = now;
    pattern->cpu_time = used.cpu_time;
    pattern->tick_time = used.tick_time;
    pattern->sleeps = used.sleeps;
    pattern->preemptions = used.preemptions;
    return verdict;
}
