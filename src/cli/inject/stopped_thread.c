#include "cli/inject/stopped_thread.h"

#if WP_CAN_INJECT

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/syscall.h"
#include "cli/inject/processor.h"

/* How long the thread and we wait for each other. */
#define PATIENCE (100 * WP_MILLISECOND)

enum { SET_IDS_SIGNAL = 33, GET_RSEQ = 0x420f };

bool wp_stopped_thread_sleeps(const struct wp_stopped_thread *thread) {
    int64_t code = -thread->registers.result;
    return thread->registers.call.number >= 0 &&
           (code == WP_AGAIN_IF_HANDLER_ALLOWS || code == WP_AGAIN_UNLESS_HANDLED ||
            code == WP_AGAIN_WITH_TIME_LEFT);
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
    thread->stop =
        (struct wp_stop){.pid = thread->pid, .tid = thread->tid, .avoids_transfers = true};
    wp_stop_watch(&thread->stop);
    wp_stop_request(&thread->stop);
    /* After an exec it has the first thread's number. */
    if ((thread->tid = thread->stop.tid = waitpid(-1, &status, __WALL)) < 0 || !WIFSTOPPED(status))
        return -ESRCH;
    int event = status >> 16;
    thread->signal = event ? 0 : WSTOPSIG(status);
    thread->is_our_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) == SIGTRAP;
    return 0;
}

int wp_thread_stop(struct wp_stopped_thread *thread) {
    return ptrace(PTRACE_SEIZE, thread->tid, 0, PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD)
               ? -errno
               : interrupt(thread);
}

/* Returns whether it is stopped at our request, and has its registers. */
static bool mend(struct wp_stopped_thread *thread) {
    if (!thread->is_our_stop && !thread->signal)
        return false;
    struct wp_stop *stop = &thread->stop;
    stop->finisher = has_stub(thread) ? thread->stub->finisher : 0;
    int signal = wp_stop_expose_call(stop, thread->signal, true);
    thread->signal = WP_MAX(signal, 0);
    if (signal < 0)
        return false;
    wp_call_mend(thread->tid, stop->finisher);
    return wp_registers_get(thread->tid, &thread->registers) && thread->is_our_stop && !signal &&
           stop->finisher;
}

void wp_stopped_thread_mend(struct wp_stopped_thread *thread, bool may_resume) {
    struct wp_registers *registers = &thread->registers;
    thread->stop.may_not_resume = !may_resume;
    thread->is_free =
        mend(thread) && registers->call.pc - thread->stub->address >= thread->stub->size;
    if (may_resume || registers->call.number < 0 || registers->result != -WP_AGAIN_WITH_TIME_LEFT)
        return;
    registers->result = -WP_AGAIN_UNLESS_HANDLED;
    wp_registers_set(thread->tid, registers);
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
           thread->registers.call.pc - sequence[1] < sequence[2];
}

/* For a thread that sleeps: which signals end its call, as the kernel would have it. */
static void plan_waking(const struct wp_stopped_thread *thread, struct wp_stub_errand *errand) {
    /* A call such as ppoll has a mask of its own, which only /proc shows. We cannot put that back,
     * so a signal that it alone blocks would end the call. */
    uint64_t blocked = wp_thread_figure(thread->pid, thread->tid, "SigBlk:", 16);
    errand->patience[1] = blocked & ~errand->mask ? 0 : PATIENCE;
    errand->wakers = ~(errand->mask | blocked);
    errand->unless_flags = thread->registers.result == -WP_AGAIN_IF_HANDLER_ALLOWS ? SA_RESTART : 0;
}

bool wp_stopped_thread_send_to_stub(struct wp_stopped_thread *thread) {
    const struct wp_registers *registers = &thread->registers;
    struct wp_stub_errand *errand = &thread->errand;
    if (is_in_restartable_sequence(thread) ||
        ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof errand->mask, &errand->mask))
        return false;
    /* A thread in setuid waits for all others to take its signal, with a lock that we need. */
    errand->mask_meanwhile = errand->mask | ~(WP_FAULT_SIGNALS | WP_SIGNAL_BIT(SET_IDS_SIGNAL));
    bool sleeps = wp_stopped_thread_sleeps(thread);
    if (sleeps)
        plan_waking(thread, errand);
    bool repeats = sleeps || (registers->call.number >= 0 && registers->result == -WP_AGAIN_ALWAYS);
    /* One change of registers, from which the thread finds back by itself. The mask comes after it,
     * so that it is put back even if we are killed in between. */
    thread->errand_at =
        wp_processor_send(thread->tid, registers, repeats, errand, thread->stub->start_thread);
    if (thread->errand_at)
        ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof errand->mask, &errand->mask_meanwhile);
    return thread->errand_at;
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
    const struct wp_registers asleep = thread->registers;
    uint64_t frame = thread->errand_at;
    if (thread->errand.patience[1]) {
        ptrace(PTRACE_CONT, thread->tid, 0, 0);
        if (!await_halt(thread, frame) || interrupt(thread))
            return; /* our end lets it go */
        /* The mask first: if we are killed in between, the stub goes on as it would without us. */
        if (mend(thread) && thread->registers.call.number == SYS_ppoll &&
            thread->registers.call.stack == frame &&
            !ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof thread->errand.mask,
                    &thread->errand.mask))
            wp_processor_put_back(thread->tid, &asleep, frame);
    }
    wp_stopped_thread_release(thread);
}

#endif
