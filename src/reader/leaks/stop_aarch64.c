/* Here the kernel has finished with an interrupted call before it stops the thread: it has
 * forgotten the call's number, and will not look at its result again. At the stop for a call's exit
 * it has done neither. So we have the thread make the call again, and interrupt that at once. */
#include "reader/leaks/stop.h"

#if defined WP_FINISHES_CALLS && defined __aarch64__

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/syscall.h"
#include "base/task_facts.h"
#include "base/thread_times.h"
#include "reader/leaks/registers_aarch64.h"

/* Besides signals, what a thread may be stopped for. */
enum { REQUESTED = 0, AT_CALL = WP_STOP_AT_CALL, OTHER_EVENT, NOT_STOPPED = -1 };

/* Registers. At a stop in a call the kernel shows 0 in the first at the entry, and 1 at the exit.
 */
enum { DIRECTION = 7, NUMBER = 8 };

static uint64_t time_on_core(const struct wp_stop *stop) {
    char text[96] = "";
    wp_thread_file(stop->pid, stop->tid, "schedstat", text, sizeof text);
    return strtoull(text, NULL, 10);
}

void wp_stop_watch(struct wp_stop *stop) {
    stop->blocked = wp_thread_figure(stop->pid, stop->tid, "SigBlk:", 16);
    stop->ran = time_on_core(stop);
}

/* The return from a signal handler leaves the same registers as the call that the signal had ended.
 * No handler begins behind a tracer's back, and the mask shows one that had begun. For one that had
 * just restored the mask, we wait until the thread has run on. */
void wp_stop_request(struct wp_stop *stop) {
    const uint64_t limit = wp_now() + 100 * WP_MILLISECOND;
    for (;; wp_stop_watch(stop)) {
        stop->sleep = (struct wp_call_state){0};
        while (!wp_call_read(stop->pid, stop->tid, &stop->sleep) && stop->ran &&
               time_on_core(stop) == stop->ran && wp_now() < limit)
            usleep(100);
        if (stop->sleep.pc || wp_now() > limit ||
            !(stop->blocked & ~wp_thread_figure(stop->pid, stop->tid, "SigBlk:", 16)))
            break;
    }
    while (stop->avoids_transfers && wp_call_read(stop->pid, stop->tid, &stop->sleep) &&
           !wp_call_only_waits(&stop->sleep) && wp_now() < limit)
        stop->sleep = (struct wp_call_state){0};
    ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL);
}

static bool may_come_from_handler(const struct wp_stop *stop, const struct wp_call_state *call) {
    uint64_t own = 0;
    if (wp_stop_ended_sleep(stop, call))
        return false;
    ptrace(PTRACE_GETSIGMASK, stop->tid, sizeof own, &own);
    return stop->blocked & ~own & ~wp_thread_figure(stop->pid, stop->tid, "SigBlk:", 16);
}

/* The kernel still has the last call's first argument. Since Linux 5.3 it tells a tracer, if the
 * stop is described as one for a seccomp filter. */
static bool ask_first_argument(pid_t tid, uint64_t *argument) {
    enum { GET_CALL = 0x420e, FOR_FILTER = 3 };
    struct {
        uint8_t kind;
        uint64_t pc, stack, number, arguments[6];
    } call = {0};
    siginfo_t why, other = {.si_signo = SIGTRAP, .si_code = PTRACE_EVENT_SECCOMP << 8 | SIGTRAP};
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &why) || ptrace(PTRACE_SETSIGINFO, tid, NULL, &other))
        return false;
    syscall(SYS_ptrace, GET_CALL, tid, sizeof call, &call);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &why);
    *argument = call.arguments[0];
    return call.kind == FOR_FILTER;
}

/* Fills in what the kernel has forgotten, or the result has replaced. */
static bool recall(const struct wp_stop *stop, struct wp_registers *registers) {
    struct wp_call_state *call = &registers->call;
    call->number = (long)registers->all.regs[NUMBER];
    if (ask_first_argument(stop->tid, &call->arguments[0]))
        return true;
    call->arguments[0] = stop->sleep.arguments[0];
    return !memcmp(call, &stop->sleep, sizeof *call);
}

/* Puts a thread whose call was cut short in front of the call that goes on with it. */
static bool rewind_call(const struct wp_stop *stop, struct wp_registers registers) {
    return (registers.result == -EINTR || registers.result > 0) &&
           wp_is_call_instruction(stop->tid, registers.call.pc - WP_CALL_INSTRUCTION_SIZE) &&
           !may_come_from_handler(stop, &registers.call) && recall(stop, &registers) &&
           wp_call_plan_mending(stop->tid, &registers, stop->finisher) &&
           wp_registers_set(stop->tid, &registers);
}

static bool is_about_to_wait(pid_t tid, const struct wp_registers *registers) {
    struct wp_call_state call = registers->call;
    call.number = (long)registers->all.regs[NUMBER];
    return wp_call_only_waits(&call) && wp_is_call_instruction(tid, call.pc);
}

/* Lets it go on to its next stop. It polls, because a wait would take the exit status from
 * `wickprof run`. */
static int step(const struct wp_stop *stop, int signal) {
    siginfo_t why;
    if (ptrace(PTRACE_SYSCALL, stop->tid, NULL, (void *)(intptr_t)signal))
        return NOT_STOPPED;
    const uint64_t limit = wp_now() + 2 * WP_SECOND;
    for (unsigned round = 0; ptrace(PTRACE_GETSIGINFO, stop->tid, NULL, &why); round++) {
        struct wp_task_facts facts;
        if (wp_now() > limit ||
            (round > 8 && (!wp_thread_facts(stop->pid, stop->tid, &facts) || facts.state == 'Z')))
            return NOT_STOPPED;
        usleep(WP_MIN(round * 10, 1000u));
    }
    if (why.si_code > UINT8_MAX)
        return why.si_code == (PTRACE_EVENT_STOP << 8 | SIGTRAP) ? REQUESTED : OTHER_EVENT;
    return why.si_signo == SIGTRAP && why.si_code == AT_CALL ? AT_CALL : why.si_signo;
}

/* A CPU sample must wait until the call is made, or it would end it. A signal that is blocked when
 * it is passed on stays pending. */
static int step_past_sample(const struct wp_stop *stop, int signal) {
    uint64_t mask;
    if (ptrace(PTRACE_GETSIGMASK, stop->tid, sizeof mask, &mask))
        return NOT_STOPPED;
    ptrace(PTRACE_SETSIGMASK, stop->tid, sizeof mask, &(uint64_t){mask | WP_SAMPLING_SIGNALS});
    int next = step(stop, signal);
    ptrace(PTRACE_SETSIGMASK, stop->tid, sizeof mask, &mask);
    return next;
}

static bool is_sample(int signal) {
    return signal && (WP_SIGNAL_BIT(signal) & WP_SAMPLING_SIGNALS);
}

/* Whether it runs a handler or stops the process. */
static bool is_felt(const struct wp_stop *stop, int signal) {
    const uint64_t stopping = WP_SIGNAL_BIT(SIGSTOP) | WP_SIGNAL_BIT(SIGTSTP) |
                              WP_SIGNAL_BIT(SIGTTIN) | WP_SIGNAL_BIT(SIGTTOU);
    return signal && !is_sample(signal) &&
           (WP_SIGNAL_BIT(signal) &
            (stopping | wp_thread_figure(stop->pid, stop->tid, "SigCgt:", 16)));
}

static bool is_signal(int reason) {
    return reason > 0 && reason < NSIG;
}

/* Up to the entry of the call that it stands before, unless a signal comes that it would feel. */
static int enter_call(const struct wp_stop *stop, int reason) {
    while (reason == REQUESTED || (is_signal(reason) && !is_felt(stop, reason)))
        reason = is_sample(reason) ? step_past_sample(stop, reason) : step(stop, reason);
    return reason;
}

static int leave_call(const struct wp_stop *stop) {
    ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL);
    return step(stop, 0) == NOT_STOPPED ? NOT_STOPPED : 0;
}

/* At a call's entry, which comes before any filter. */
static void replace_resumption(pid_t tid, int number) {
    struct user_regs_struct r;
    if (!wp_register_set_get(tid, NT_PRSTATUS, &r, sizeof r) ||
        r.regs[NUMBER] != SYS_restart_syscall)
        return;
    r.regs[NUMBER] = (uint64_t)number;
    wp_register_set_put(tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
    wp_register_set_put(tid, NT_PRSTATUS, &r, sizeof r);
}

static bool is_sample_due(const struct wp_stop *stop, int signal) {
    return is_sample(signal) ||
           (wp_thread_figure(stop->pid, stop->tid, "SigPnd:", 16) & WP_SAMPLING_SIGNALS);
}

int wp_stop_expose_call(const struct wp_stop *stop, int signal, bool any_wait) {
    struct wp_registers found;
    if (is_felt(stop, signal) || !wp_registers_get(stop->tid, &found))
        return signal;
    if (found.call.number >= 0) /* it was too slow for an earlier try */
        return found.all.regs[DIRECTION] ? 0 : leave_call(stop);
    bool is_rewound = rewind_call(stop, found);
    if (!is_rewound &&
        !(is_about_to_wait(stop->tid, &found) && (any_wait || is_sample_due(stop, signal))))
        return signal;
    int reason = enter_call(stop, signal);
    if (reason == AT_CALL && stop->may_not_resume)
        replace_resumption(stop->tid, (int)found.all.regs[NUMBER]);
    if (reason == AT_CALL)
        return leave_call(stop);
    if (is_signal(reason) && is_rewound) /* it has ended the call after all */
        wp_register_set_put(stop->tid, NT_PRSTATUS, &found.all, sizeof found.all);
    return reason == OTHER_EVENT ? 0 : reason;
}

#endif
