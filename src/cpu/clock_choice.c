#include "cpu/clock_choice.h"

#include "base/clock.h"

enum {
    /* For each second that the thread runs: perf's clock then takes about 1% of that. */
    THREAD_SWITCH_RATE = 3000,
    /* For each second that passes. A game or a control loop has fewer, and a pool shares them. */
    PROCESS_SWITCH_RATE = 1000,
    /* So that one unfair window is a small part of the thread's samples. */
    LEAST_FAIR_WINDOWS = 6,
    DOUBT_GROWTH = 4,
    MOST_DOUBT = 4096,
    /* Chance hides a thread from this many once in some minutes of its time. */
    TICKS_MISSED = 12,
};

static _Atomic uint64_t process_switches;

static void distrust_ticks(struct wp_clock_choice *choice) {
    if (choice->prefers_ticks)
        choice->doubt =
            WP_MIN(choice->doubt * DOUBT_GROWTH + LEAST_FAIR_WINDOWS, (uint32_t)MOST_DOUBT);
    choice->prefers_ticks = false;
    choice->fair_windows = 0;
}

void wp_clock_choice_review(struct wp_clock_choice *choice, const struct wp_tick_verdict *window) {
    uint64_t all_switches = (process_switches += window->switches) - choice->process_switches;
    choice->process_switches += all_switches;
    if (!window->has_fair_ticks) {
        distrust_ticks(choice);
        return;
    }
    /* Half the rate is enough to stay, so that it does not change back and forth. */
    uint64_t second = (choice->prefers_ticks ? 2 : 1) * WP_SECOND;
    bool perf_is_dear = window->switches * second > THREAD_SWITCH_RATE * window->cpu_time &&
                        all_switches * second > PROCESS_SWITCH_RATE * window->elapsed;
    choice->doubt -= choice->prefers_ticks && choice->doubt;
    /* It can have one to spare, for a pause between two bursts of work. */
    uint32_t needed = LEAST_FAIR_WINDOWS + choice->doubt, have = choice->fair_windows;
    choice->fair_windows = perf_is_dear ? WP_MIN(have + 1, needed + 1) : have - !!have;
    choice->prefers_ticks = choice->fair_windows >= needed;
}

bool wp_clock_choice_was_missed(struct wp_clock_choice *choice, uint64_t time, uint64_t tick_time,
                                uint64_t tick) {
    /* One long system call delays a sample too, but there the ticks do find it. */
    bool was_missed = time >= TICKS_MISSED * tick && tick_time - choice->tick_time < time / 3;
    choice->tick_time = tick_time;
    if (was_missed)
        distrust_ticks(choice);
    return was_missed;
}
