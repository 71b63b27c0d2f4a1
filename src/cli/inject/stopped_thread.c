#include "cli/inject/stopped_thread.h"

#if WP_CAN_INJECT

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/syscall.h"
#include "reader/leaks/calls.h"

/* How long the thread and we wait for each other. */
#define PATIENCE (100 * WP_MILLISECOND)

enum { SYSCALL_SIZE = 2, DIRECTION_FLAG = 0x400, SET_IDS_SIGNAL = 33, GET_RSEQ = 0x420f };

bool wp_stopped_thread_sleeps(const struct wp_stopped_thread *thread) {
    long code = -(long)thread->registers.rax;
    return (long)thread->registers.orig_rax >= 0 &&
           (code == WP_AGAIN_IF_HANDLER_ALLOWS || code == WP_AGAIN_UNLESS_HANDLED ||
            code == WP_AGAIN_WITH_TIME_LEFT);
}

void wp_stopped_thread_repeat_call(struct wp_stopped_thread *thread) {
    if (!wp_stopped_thread_sleeps(thread) ||
        -(long)thread->registers.rax != WP_AGAIN_WITH_TIME_LEFT)
        return;
    thread->registers.rax = (uint64_t)-WP_AGAIN_UNLESS_HANDLED;
    ptrace(PTRACE_SETREGS, thread->tid, 0, &thread->registers);
}

static uint64_t frame_address(const struct wp_stopped_thread *thread) {
    return thread->registers.rsp - WP_RED_ZONE - sizeof(struct wp_stub_frame);
}

/* It has gone if the process has become another program. */
static bool has_stub(const struct wp_stopped_thread *thread) {
    uint64_t mark;
    return wp_thread_fetch(thread->tid, thread->stub->address, &mark, sizeof mark) &&
           mark == thread->stub->data.mark;
}

static int interrupt(struct wp_stopped_thread *thread) {
    int status = 0;
    thread->is_free = false;
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
    /* After an exec it has the first thread's number. */
    if ((thread->tid = waitpid(-1, &status, __WALL)) < 0 || !WIFSTOPPED(status))
        return -ESRCH;
    int event = status >> 16;
    thread->signal = event ? 0 : WSTOPSIG(status);
    bool is_our_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) == SIGTRAP;
    if (!is_our_stop && !thread->signal)
        return 0;
    bool may_divert = has_stub(thread);
    wp_call_mend(thread->tid, may_divert ? thread->stub->finisher : 0);
    thread->is_free = is_our_stop && may_divert &&
                      !ptrace(PTRACE_GETREGS, thread->tid, 0, &thread->registers) &&
                      thread->registers.rip != thread->stub->finisher;
    return 0;
}

int wp_thread_stop(struct wp_stopped_thread *thread) {
    return ptrace(PTRACE_SEIZE, thread->tid, 0, PTRACE_O_TRACEEXIT) ? -errno : interrupt(thread);
}

void wp_stopped_thread_release(struct wp_stopped_thread *thread) {
    ptrace(PTRACE_DETACH, thread->tid, 0, (long)thread->signal);
}

/* The kernel would abort such a sequence, but not if the thread seems to have left it. */
static bool is_in_restartable_sequence(const struct wp_stopped_thread *thread) {
    uint64_t configuration[3] = {0}, area[2], sequence[3]; /* the last: flags, start and size */
    return ptrace((enum __ptrace_request)GET_RSEQ, thread->tid, sizeof configuration,
                  configuration) > 0 &&
           wp_thread_fetch(thread->tid, configuration[0], area, sizeof area) &&
           wp_thread_fetch(thread->tid, area[1], sequence, sizeof sequence) &&
           thread->registers.rip - sequence[1] < sequence[2];
}

/* Does in advance what the kernel does with an interrupted call when no handler runs. */
static void plan_restart(const struct wp_stopped_thread *thread, struct user_regs_struct *back,
                         struct wp_stub_frame *frame) {
    long code = -(long)back->rax;
    bool sleeps = wp_stopped_thread_sleeps(thread);
    if (!sleeps && ((long)back->orig_rax < 0 || code != WP_AGAIN_ALWAYS))
        return;
    back->rax = code == WP_AGAIN_WITH_TIME_LEFT ? SYS_restart_syscall : back->orig_rax;
    back->rip -= SYSCALL_SIZE;
    if (!sleeps)
        return;
    /* A call such as ppoll has a mask of its own, which only /proc shows. We cannot put that back,
     * so a signal that it alone blocks would end the call. */
    uint64_t blocked = wp_thread_figure(thread->pid, thread->tid, "SigBlk:", 16);
    frame->patience[1] = blocked & ~frame->mask ? 0 : PATIENCE;
    frame->wakers = ~(frame->mask | blocked);
    frame->unless_flags = code == WP_AGAIN_IF_HANDLER_ALLOWS ? SA_RESTART : 0;
}

bool wp_stopped_thread_send_to_stub(struct wp_stopped_thread *thread) {
    static const char room_for_calls[32];
    struct wp_stub_frame *frame = &thread->frame;
    struct user_regs_struct back = thread->registers, next = back;
    if (is_in_restartable_sequence(thread) ||
        ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof frame->mask, &frame->mask))
        return false;
    /* A thread in setuid waits for all others to take its signal, with a lock that we need. */
    frame->mask_meanwhile = frame->mask | ~(WP_FAULT_SIGNALS | WP_SIGNAL_BIT(SET_IDS_SIGNAL));
    plan_restart(thread, &back, frame);
    memcpy(frame->registers, &back, sizeof frame->registers);
    frame->flags = back.eflags;
    frame->pc = back.rip;
    next.rsp = next.rbx = frame_address(thread);
    next.rip = thread->stub->start_thread;
    next.orig_rax = (uint64_t)-1;
    next.eflags &= ~(uint64_t)DIRECTION_FLAG;
    /* One change of registers, from which the thread finds back by itself. The mask comes after it,
     * so that it is put back even if we are killed in between. */
    if (!wp_thread_put(thread->tid, next.rsp - sizeof room_for_calls, room_for_calls,
                       sizeof room_for_calls) ||
        !wp_thread_put(thread->tid, next.rsp, frame, sizeof *frame) ||
        ptrace(PTRACE_SETREGS, thread->tid, 0, &next))
        return false;
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof frame->mask, &frame->mask_meanwhile);
    return true;
}

/* Until it waits in the stub, or is stopped for a signal. False if it is slow, or has gone. */
static bool await_halt(const struct wp_stopped_thread *thread, uint64_t frame) {
    for (uint64_t limit = wp_now() + PATIENCE; wp_now() < limit; usleep(20)) {
        struct wp_call_state call;
        siginfo_t event = {0};
        if (waitid(P_ALL, 0, &event, (int)(WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL)))
            return false;
        if (event.si_pid || (wp_call_read(thread->pid, thread->tid, &call) &&
                             call.number == SYS_ppoll && call.stack == frame))
            return true;
    }
    return false;
}

void wp_stopped_thread_bring_back(struct wp_stopped_thread *thread) {
    const struct user_regs_struct asleep = thread->registers;
    uint64_t frame = frame_address(thread);
    if (thread->frame.patience[1]) {
        ptrace(PTRACE_CONT, thread->tid, 0, 0);
        if (!await_halt(thread, frame) || interrupt(thread))
            return; /* our end lets it go */
        /* The mask first: if we are killed in between, the stub goes on as it would without us. */
        if (thread->is_free && thread->registers.orig_rax == SYS_ppoll &&
            thread->registers.rsp == frame &&
            !ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof thread->frame.mask, &thread->frame.mask))
            ptrace(PTRACE_SETREGS, thread->tid, 0, &asleep);
    }
    wp_stopped_thread_release(thread);
}

#endif
