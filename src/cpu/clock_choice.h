/* perf's clock makes each switch of threads a few microseconds slower, which can take a tenth of a
 * server's throughput. So a thread that is switched very often does without it, but only for as
 * long as the kernel's ticks are fair to it. Signal-safe. */
#pragma once

#include "cpu/lockstep.h"

/* At the end of each window of samples. */
void wp_clock_choice_review(struct wp_clock_choice *choice, const struct wp_tick_verdict *window);

/* At each sample of a thread that prefers ticks. True if they have missed it for most of `time`, so
 * that the sample cannot stand for that. It then prefers them no longer. */
bool wp_clock_choice_was_missed(struct wp_clock_choice *choice, uint64_t time, uint64_t tick_time,
                                uint64_t tick);
