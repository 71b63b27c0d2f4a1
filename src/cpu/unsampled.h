/* CPU time that no timer can see: the kernel's work to start a thread and to end it, and short
 * threads that a busy scheduler runs only between ticks. A program of many short threads spends
 * much of its time so. It is measured, as the process's clock less what the timers covered, and
 * counted under [unsampled]. Signal-safe. */
#pragma once

#include "host/thread.h"

/* Before any timer is started. */
void wp_unsampled_reset(uint64_t period);

void wp_unsampled_thread_covered(struct wp_thread *thread);
void wp_unsampled_thread_ending(struct wp_thread *thread, bool records);
