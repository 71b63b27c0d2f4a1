/* How the scheduler has treated a thread so far. Ordinary code, which does not allocate. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct wp_thread_times {
    uint64_t ran, queued; /* nanoseconds. The second lacks a wait for a core that is going on. */
    uint64_t turns;       /* on a core */
};

/* The system call that a thread sleeps in. The number is -1 for a page fault, or a stop. */
struct wp_sleep_call {
    long number;
    uint64_t arguments[6], sp, pc;
};

enum wp_sight { WP_SEEN_AWAKE, WP_SEEN_ASLEEP, WP_SEEN_ASLEEP_SOMEWHERE };

/* In all of these, a pid of 0 is the caller's own process. */

/* Reads one of the thread's files in /proc, without its last newline. */
bool wp_thread_file(pid_t pid, pid_t tid, const char *name, char *text, size_t size);

/* False when the thread has gone, or the kernel keeps no such times. */
bool wp_thread_times(pid_t pid, pid_t tid, struct wp_thread_times *times);

/* Fills in `call` only for WP_SEEN_ASLEEP. That takes the right to trace the process. */
enum wp_sight wp_thread_sight(pid_t pid, pid_t tid, struct wp_sleep_call *call);

/* The time that a thread has slept and that no stack has been given yet. It goes to the sleep that
 * the look before found, if the thread is awake now; else to the next sleep that a look finds. */
struct wp_sleep_debt {
    struct wp_thread_times times;
    uint64_t looked_at;
    int64_t owed;
    int64_t doubtful; /* a hypervisor or interrupts may have taken it from a busy thread */
};

/* Takes a new look into account, and returns how long the thread waited for a core meanwhile. */
uint64_t wp_sleep_debt_update(struct wp_sleep_debt *debt, const struct wp_thread_times *times,
                              uint64_t now);

uint64_t wp_sleep_debt_take(struct wp_sleep_debt *debt);
