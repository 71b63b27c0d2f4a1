#include "cli/inject/stopped_thread.h"

#if WP_CAN_INJECT

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/syscall.h"
#include "base/task_facts.h"

/* What an interrupted call has for its result, until the kernel has looked for a handler. */
enum {
    RESTART_IF_FLAGGED = -512,
    RESTART_ALWAYS = -513,
    RESTART_IF_UNHANDLED = -514,
    RESUME = -516
};

enum { SYSCALL_SIZE = 2, DIRECTION_FLAG = 0x400, SET_IDS_SIGNAL = 33, GET_RSEQ = 0x420f };

static bool fetch(pid_t tid, uint64_t address, void *out, size_t size) {
    return process_vm_readv(tid, &(struct iovec){out, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* Unlike a write to /proc/PID/mem, this stops at a stack's guard page. */
static bool put(pid_t tid, uint64_t address, const void *bytes, size_t size) {
    return process_vm_writev(tid, &(struct iovec){(void *)bytes, size}, 1,
                             &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

bool wp_call_can_be_interrupted(long number, const uint64_t arguments[6]) {
    switch (number) {
    case SYS_recvfrom:
        return !(arguments[3] & MSG_WAITALL);
    case SYS_recvmsg:
        return !(arguments[2] & MSG_WAITALL);
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_msgrcv:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_mq_timedreceive:
        return true;
    default:
        return false;
    }
}

bool wp_stopped_thread_sleeps(const struct wp_stopped_thread *thread) {
    long result = (long)thread->registers.rax;
    return (long)thread->registers.orig_rax >= 0 &&
           (result == RESTART_IF_FLAGGED || result == RESTART_IF_UNHANDLED || result == RESUME);
}

static void set_result(struct wp_stopped_thread *thread, long result) {
    thread->registers.rax = (uint64_t)result;
    ptrace(PTRACE_SETREGS, thread->tid, 0, &thread->registers);
}

void wp_stopped_thread_repeat_call(struct wp_stopped_thread *thread) {
    if (wp_stopped_thread_sleeps(thread) && (long)thread->registers.rax == RESUME)
        set_result(thread, RESTART_IF_UNHANDLED);
}

static uint64_t frame_address(const struct wp_stopped_thread *thread) {
    return thread->registers.rsp - WP_RED_ZONE - sizeof(struct wp_stub_frame);
}

/* The one change of registers, from which the thread finds back by itself. */
static bool divert(struct wp_stopped_thread *thread, struct wp_stub_frame *frame,
                   const struct user_regs_struct *back, struct user_regs_struct next, uint64_t pc) {
    static const char room_for_calls[32];
    struct wp_stub_data data;
    memcpy(frame->registers, back, sizeof frame->registers);
    frame->flags = back->eflags;
    frame->pc = back->rip;
    next.rbx = frame_address(thread);
    next.rip = pc;
    next.orig_rax = (uint64_t)-1;
    next.eflags &= ~(uint64_t)DIRECTION_FLAG;
    thread->is_free = false;
    /* The stub has gone if the process has become another program. */
    return fetch(thread->tid, thread->stub->address, &data, sizeof data) &&
           data.mark == thread->stub->data.mark &&
           put(thread->tid, next.rsp - sizeof room_for_calls, room_for_calls,
               sizeof room_for_calls) &&
           put(thread->tid, next.rbx, frame, sizeof *frame) &&
           !ptrace(PTRACE_SETREGS, thread->tid, 0, &next);
}

/* Replaces a vector with a copy of what is left of it after `done` bytes, which it puts below
 * *top. False if nothing is left. */
static bool skip_in_vector(const struct wp_stopped_thread *thread, uint64_t done, uint64_t *vector,
                           uint64_t *count, uint64_t *top) {
    static struct iovec parts[IOV_MAX];
    size_t first = 0;
    if (*count > IOV_MAX || !fetch(thread->tid, *vector, parts, *count * sizeof *parts))
        return false;
    while (first < *count && done >= parts[first].iov_len)
        done -= parts[first++].iov_len;
    if (first == *count)
        return false;
    parts[first] =
        (struct iovec){(char *)parts[first].iov_base + done, parts[first].iov_len - done};
    *count -= first;
    *vector = *top -= *count * sizeof *parts;
    return put(thread->tid, *vector, parts + first, *count * sizeof *parts);
}

static bool skip_in_message(const struct wp_stopped_thread *thread, uint64_t done,
                            uint64_t *address, uint64_t *top) {
    struct msghdr message;
    if (!fetch(thread->tid, *address, &message, sizeof message))
        return false;
    uint64_t vector = (uint64_t)message.msg_iov, count = message.msg_iovlen;
    *address = *top -= sizeof message;
    if (!skip_in_vector(thread, done, &vector, &count, top))
        return false;
    message = (struct msghdr){.msg_iov = (struct iovec *)vector, .msg_iovlen = count};
    return put(thread->tid, *address, &message, sizeof message);
}

static bool skip_in_buffer(uint64_t done, uint64_t *start, uint64_t *size) {
    *start += done;
    *size -= done;
    return (int64_t)*size > 0;
}

/* Changes the arguments of a call that has moved `done` bytes to those for the rest, if any. */
static bool find_rest(const struct wp_stopped_thread *thread, uint64_t done, uint64_t a[6],
                      uint64_t *top) {
    switch (thread->registers.orig_rax) {
    case SYS_recvfrom:
        return (a[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
               skip_in_buffer(done, &a[1], &a[2]);
    case SYS_write:
    case SYS_sendto:
        return skip_in_buffer(done, &a[1], &a[2]);
    case SYS_getrandom:
        return skip_in_buffer(done, &a[0], &a[1]);
    case SYS_writev:
        return skip_in_vector(thread, done, &a[1], &a[2], top);
    case SYS_sendmsg:
        return skip_in_message(thread, done, &a[1], top);
    default:
        return false;
    }
}

/* A thread that was running may have been in a long write, or have begun one since we looked. */
static void finish_transfer(struct wp_stopped_thread *thread) {
    struct user_regs_struct next = thread->registers;
    uint64_t a[6] = {next.rdi, next.rsi, next.rdx, next.r10, next.r8, next.r9},
             top = frame_address(thread);
    if ((long)next.rax <= 0 || !find_rest(thread, next.rax, a, &top))
        return;
    next.rax = next.orig_rax;
    next.rdi = a[0];
    next.rsi = a[1];
    next.rdx = a[2];
    next.rsp = top;
    divert(thread, &(struct wp_stub_frame){0}, &thread->registers, next, thread->stub->finish_call);
}

int wp_thread_stop(struct wp_stopped_thread *thread) {
    int status = 0;
    if (ptrace(PTRACE_SEIZE, thread->tid, 0, PTRACE_O_TRACEEXIT))
        return -errno;
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
    /* After an exec it has the first thread's number. */
    if ((thread->tid = waitpid(-1, &status, __WALL)) < 0 || !WIFSTOPPED(status))
        return -ESRCH;
    int event = status >> 16;
    thread->signal = event ? 0 : WSTOPSIG(status);
    bool is_our_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) == SIGTRAP;
    if ((!is_our_stop && !thread->signal) ||
        ptrace(PTRACE_GETREGS, thread->tid, 0, &thread->registers))
        return 0;
    thread->is_free = is_our_stop;
    long call = (long)thread->registers.orig_rax;
    /* Such as epoll_wait, which fails at any stop. Now it does so only if a handler runs. */
    if (call >= 0 && call != SYS_close && (long)thread->registers.rax == -EINTR)
        set_result(thread, RESTART_IF_UNHANDLED);
    finish_transfer(thread);
    return 0;
}

void wp_stopped_thread_release(struct wp_stopped_thread *thread) {
    ptrace(PTRACE_DETACH, thread->tid, 0, (long)thread->signal);
}

/* The kernel would abort such a sequence, but not if the thread seems to have left it. */
static bool is_in_restartable_sequence(const struct wp_stopped_thread *thread) {
    uint64_t configuration[3] = {0}, area[2], sequence[3]; /* the last: flags, start and size */
    return ptrace((enum __ptrace_request)GET_RSEQ, thread->tid, sizeof configuration,
                  configuration) > 0 &&
           fetch(thread->tid, configuration[0], area, sizeof area) &&
           fetch(thread->tid, area[1], sequence, sizeof sequence) &&
           thread->registers.rip - sequence[1] < sequence[2];
}

/* Does in advance what the kernel does with an interrupted call when no handler runs. */
static void plan_restart(const struct wp_stopped_thread *thread, struct user_regs_struct *back,
                         struct wp_stub_frame *frame) {
    long result = (long)back->rax;
    bool sleeps = wp_stopped_thread_sleeps(thread);
    if (!sleeps && ((long)back->orig_rax < 0 || result != RESTART_ALWAYS))
        return;
    back->rax = result == RESUME ? SYS_restart_syscall : back->orig_rax;
    back->rip -= SYSCALL_SIZE;
    /* A call such as ppoll has a mask of its own, which only /proc shows. */
    struct wp_task_facts facts;
    wp_thread_facts(thread->pid, thread->tid, &facts);
    frame->wakers = sleeps ? ~(frame->mask | facts.blocked) : 0;
    frame->unless_flags = result == RESTART_IF_FLAGGED ? SA_RESTART : 0;
}

bool wp_stopped_thread_send_to_stub(struct wp_stopped_thread *thread) {
    struct wp_stub_frame frame = {0};
    struct user_regs_struct back = thread->registers, next = back;
    if (is_in_restartable_sequence(thread) ||
        ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof frame.mask, &frame.mask))
        return false;
    /* A thread in setuid waits for all others to take its signal, with a lock that we need. */
    frame.mask_meanwhile = frame.mask | ~(WP_FAULT_SIGNALS | WP_SIGNAL_BIT(SET_IDS_SIGNAL));
    plan_restart(thread, &back, &frame);
    next.rsp = frame_address(thread);
    /* In this order, so that the mask is put back even if we are killed in between. */
    if (!divert(thread, &frame, &back, next, thread->stub->start_thread))
        return false;
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof frame.mask, &frame.mask_meanwhile);
    return true;
}

#endif
