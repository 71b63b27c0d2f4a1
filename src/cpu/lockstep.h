/* Notices a thread whose loop keeps step with the kernel's tick, so that a timer's samples always
 * find it at the same few places. Signal-safe. */
#pragma once

#include "host/thread.h"

/* What a thread has used so far. */
struct wp_thread_usage {
    uint64_t cpu_time;
    uint64_t tick_time; /* a tick for each that found it running */
    uint64_t sleeps, preemptions;
};

/* What a window of samples shows. The others give zeros. */
struct wp_tick_verdict {
    uint32_t in_lockstep; /* how many more of the thread's samples are known to be */
    /* Preemptions count only if it also rests, for else a loop could not be noticed. */
    uint64_t switches;
    uint64_t cpu_time, elapsed;
    bool is_known;
    /* It has no loop, and about as many found it running as its CPU time would have it. */
    bool has_fair_ticks;
};

/* Notes a sample. `usage` is called only at the end of a window. */
struct wp_tick_verdict wp_lockstep_note(struct wp_tick_pattern *pattern, uint64_t now,
                                        uint64_t tick, struct wp_thread_usage (*usage)(void));

struct wp_thread_usage wp_own_usage(void);
uint64_t wp_own_tick_time(void);
