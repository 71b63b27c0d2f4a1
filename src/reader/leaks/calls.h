/* What a ptrace stop does to a thread's system call, and how that is undone. Ordinary code.
 *
 * The kernel resumes most calls. Others fail with EINTR, and a transfer that has begun returns what
 * it has moved so far. On x86-64 and AArch64 we mend both in the thread's registers, in one step
 * that outlasts us.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct wp_call_state {
    long number; /* -1 outside any call */
    uint64_t arguments[6], stack, pc;
};

/* An interrupted call's result is minus one of these, while the kernel decides whether to make it
 * again. */
enum {
    WP_AGAIN_IF_HANDLER_ALLOWS = 512,
    WP_AGAIN_ALWAYS,
    WP_AGAIN_UNLESS_HANDLED,
    WP_AGAIN_WITH_TIME_LEFT = 516
};

#define WP_SAMPLING_SIGNALS (UINT64_C(1) << (SIGPROF - 1) | UINT64_C(1) << (SIGVTALRM - 1))

/* False if the thread is running, or gone. */
bool wp_call_read(pid_t pid, pid_t tid, struct wp_call_state *call);

/* Whether it is one of the common calls that the kernel resumes by itself. */
bool wp_call_is_resumed(const struct wp_call_state *call);

/* Whether it only waits, and so has nothing half done. */
bool wp_call_only_waits(const struct wp_call_state *call);

/* Whether a stop would harm it in a way that cannot be mended. */
bool wp_call_would_suffer(const struct wp_call_state *call);

/* The rest are for a thread that we have stopped. After this its call goes on, unless a signal
 * handler runs, as it would have without us. `finisher` is as in store/unfinished_call.h, or 0. */
void wp_call_mend(pid_t tid, uint64_t finisher);

/* Keeps a CPU sample that fell due from ending the call. `signal` is one that it has stopped for,
 * or 0. Returns what the next function needs. */
int wp_call_shield(pid_t pid, pid_t tid, int signal);
/* Just before it goes on: a signal of the host's own that has come since must end the call after
 * all. */
void wp_call_review_shield(pid_t pid, pid_t tid, int shield);

/* 0 where that is unknown. */
uint64_t wp_thread_pointer(pid_t tid);

/* Unlike /proc/PID/mem, these stop at a page that the thread could not read or write itself. */
bool wp_thread_fetch(pid_t tid, uint64_t address, void *bytes, size_t size);
bool wp_thread_put(pid_t tid, uint64_t address, const void *bytes, size_t size);

/* The number after `key` in a thread's status file, or 0. */
uint64_t wp_thread_figure(pid_t pid, pid_t tid, const char *key, int base);
