#include "reader/leaks/pause.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task_facts.h"
#include "reader/leaks/calls.h"

#define PATIENCE (2 * WP_SECOND)

enum { EVENT_STOP = 128 };

static DIR *open_threads(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    return opendir(path);
}

/* 0 after the last. */
static pid_t next_thread(DIR *threads) {
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (*entry->d_name != '.')
            return (pid_t)strtol(entry->d_name, NULL, 10);
    return 0;
}

static void close_threads(DIR *threads) {
    if (threads)
        closedir(threads);
}

static bool has_ended(pid_t pid, pid_t tid) {
    struct wp_task_facts facts;
    return !wp_thread_facts(pid, tid, &facts) || facts.state == 'Z' || facts.state == 'X';
}

void wp_pause_reap(pid_t pid) {
    DIR *threads = open_threads(pid);
    for (pid_t tid; (tid = next_thread(threads));)
        if (tid != pid && has_ended(pid, tid))
            waitpid(tid, NULL, (int)(__WALL | WNOHANG));
    close_threads(threads);
}

/* Waits, with nothing stopped, for a moment at which no thread is in a call that would suffer. */
static int await_safe_moment(const struct wp_pause *pause, struct wp_error *error) {
    for (uint64_t limit = wp_now() + PATIENCE;; usleep(2000)) {
        DIR *threads = open_threads(pause->pid);
        struct wp_call_state call = {0};
        pid_t tid;
        while ((tid = next_thread(threads)) &&
               (!wp_call_read(pause->pid, tid, &call) || !wp_call_would_suffer(&call))) {
        }
        close_threads(threads);
        if (!tid)
            return 0;
        if (wp_now() > limit)
            return wp_fail(error, EBUSY,
                           "its thread %d stays in system call %ld, which a pause would cut short",
                           (int)tid, call.number);
    }
}

static int explain_refusal(const struct wp_pause *pause, pid_t tid, struct wp_error *error) {
    uint64_t tracer = wp_thread_figure(pause->pid, tid, "TracerPid:", 10);
    return tracer
               ? wp_fail(error, EBUSY, "process %d is tracing it, as a debugger does", (int)tracer)
               : -EPERM;
}

static int by_tid(const void *left, const void *right) {
    const struct wp_paused_thread *a = left, *b = right;
    return (a->tid > b->tid) - (a->tid < b->tid);
}

static bool will_need_mending(pid_t pid, pid_t tid) {
    struct wp_call_state call;
    return wp_call_read(pid, tid, &call) && !wp_call_is_resumed(&call);
}

/* Asks the threads that are new to us to stop. A call is exposed from then until it is mended, so
 * the first round leaves those out: the others then no longer keep them, or us, from a core. */
static int interrupt_new(struct wp_pause *pause, bool is_first, struct wp_error *error) {
    size_t known = pause->threads.count;
    if (known)
        qsort(pause->threads.items, known, sizeof *pause->threads.items, by_tid);
    DIR *threads = open_threads(pause->pid);
    int result = threads ? 0 : -errno;
    for (pid_t tid; !result && (tid = next_thread(threads));) {
        struct wp_paused_thread thread = {tid,
                                          .stop = {pause->pid, tid, .finisher = pause->finisher}};
        if (known && bsearch(&thread, pause->threads.items, known, sizeof thread, by_tid))
            continue;
        if (is_first && will_need_mending(pause->pid, tid))
            continue;
        if (!wp_vec_reserve(&pause->threads, 1)) {
            result = -ENOMEM;
        } else if (!ptrace(PTRACE_SEIZE, tid, NULL, (void *)PTRACE_O_TRACESYSGOOD)) {
            wp_stop_watch(&thread.stop);
            pause->threads.items[pause->threads.count++] = thread;
        } else if (!has_ended(pause->pid, tid)) {
            result = explain_refusal(pause, tid, error);
        }
    }
    close_threads(threads);
    for (size_t i = known; i < pause->threads.count; i++) {
        wp_stop_request(&pause->threads.items[i].stop);
        pause->began = pause->began ?: wp_now();
    }
    return result;
}

/* This polls, because a wait would take the exit status from `wickprof run`. A signal that came
 * first is passed on at once, so that none is in our hands if we die. */
static bool has_stopped(const struct wp_pause *pause, struct wp_paused_thread *thread) {
    siginfo_t why;
    if (ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &why))
        return false;
    bool is_ours = why.si_code >> 8 == EVENT_STOP ||
                   (why.si_signo == SIGTRAP && why.si_code == WP_STOP_AT_CALL);
    int signal = wp_stop_expose_call(&thread->stop, is_ours ? 0 : why.si_signo, false);
    if (signal < 0)
        return false;
    wp_call_mend(thread->tid, pause->finisher);
    thread->shield = wp_call_shield(pause->pid, thread->tid, signal);
    if (!signal)
        return true;
    ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    ptrace(PTRACE_CONT, thread->tid, NULL, (void *)(intptr_t)signal);
    return false;
}

static int await_stops(struct wp_pause *pause, uint64_t limit, struct wp_error *error) {
    for (unsigned round = 0;; round++) {
        pid_t awaited = 0;
        for (size_t i = pause->threads.count; i--;) {
            struct wp_paused_thread *thread = &pause->threads.items[i];
            if (thread->is_stopped || (thread->is_stopped = has_stopped(pause, thread)))
                continue;
            if (round && has_ended(pause->pid, thread->tid))
                *thread = pause->threads.items[--pause->threads.count];
            else
                awaited = thread->tid;
        }
        if (!awaited)
            return 0;
        if (wp_now() > limit)
            return wp_fail(error, EBUSY, "its thread %d did not stop within 2 s", (int)awaited);
        usleep(WP_MIN(round * 20, 1000u));
    }
}

static bool locate(const struct wp_pause *pause, struct wp_paused_thread *thread) {
    struct wp_call_state call;
    if (!wp_call_read(pause->pid, thread->tid, &call))
        return false;
    thread->is_in_call = call.number >= 0 || wp_stop_ended_sleep(&thread->stop, &call);
    thread->stack = call.stack;
    thread->record = wp_thread_pointer(thread->tid);
    return true;
}

int wp_pause_begin(struct wp_pause *pause, struct wp_error *error) {
    int result = await_safe_moment(pause, error);
    uint64_t limit = wp_now() + PATIENCE;
    /* Until a look at the threads, with all that we know of stopped, finds no other. */
    for (bool is_first = true, has_new = true; !result && has_new; is_first = false) {
        size_t known = pause->threads.count;
        result = interrupt_new(pause, is_first, error);
        has_new = is_first || pause->threads.count > known;
        /* After a failure too, since those that were interrupted have calls to mend. */
        int waited = await_stops(pause, limit, result ? NULL : error);
        result = result ?: waited;
    }
    for (size_t i = 0; !result && i < pause->threads.count; i++)
        result = locate(pause, &pause->threads.items[i]) ? 0 : -ESRCH;
    return result ?: pause->threads.count ? 0 : -ESRCH;
}

bool wp_pause_end(struct wp_pause *pause) {
    bool is_alive = true;
    for (size_t i = 0; i < pause->threads.count; i++) {
        struct wp_paused_thread *thread = &pause->threads.items[i];
        if (thread->is_stopped || has_stopped(pause, thread))
            wp_call_review_shield(pause->pid, thread->tid, thread->shield);
        /* A thread that was let go may end the process, and so the later ones. */
        is_alive &= !ptrace(PTRACE_DETACH, thread->tid, NULL, NULL) || i;
    }
    free(pause->threads.items);
    return is_alive;
}

size_t wp_pause_registers(const struct wp_paused_thread *thread,
                          char bytes[static WP_MOST_REGISTER_BYTES]) {
    static const uintptr_t sets[] = {NT_PRSTATUS, NT_FPREGSET, NT_ARM_TLS, NT_ARM_VFP,
                                     NT_X86_XSTATE};
    size_t size = 0;
    for (size_t i = 0; i < WP_COUNT(sets); i++) {
        struct iovec room = {bytes + size, (WP_MOST_REGISTER_BYTES - size) / 16 * 16};
        if (!ptrace(PTRACE_GETREGSET, thread->tid, (void *)sets[i], &room))
            size += room.iov_len;
    }
    return size;
}
