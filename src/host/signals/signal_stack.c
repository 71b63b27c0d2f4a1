#include "host/signals/signal_stack.h"

#include <sys/auxv.h>

#include "hook/hook.h"
#include "host/process.h"
#include "host/signals/dispositions.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

enum {
    /* The kernel's own figure allows for matrix registers, whose users must bring a large stack. */
    USUAL_FRAME_LIMIT = 5000,
    OUR_HANDLER = 2048,
    HOST_HANDLER = 8192,
};

static size_t frame_size = USUAL_FRAME_LIMIT;
static _Atomic bool is_in_the_way, may_be_adopted;

void wp_signal_stacks_init(void) {
    size_t stated = getauxval(AT_MINSIGSTKSZ);
    if (stated && stated < frame_size)
        frame_size = stated;
}

static stack_t ours(struct wp_thread *thread) {
    return (stack_t){.ss_sp = wp_thread_signal_stack(thread), .ss_size = WP_SIGNAL_STACK_SIZE};
}

static bool in_use(struct wp_thread *thread, const stack_t *stack) {
    return !(stack->ss_flags & SS_DISABLE) && stack->ss_sp == wp_thread_signal_stack(thread);
}

void wp_signal_stack_install(struct wp_thread *thread) {
    stack_t stack = ours(thread), before = {.ss_flags = SS_DISABLE};
    thread->host_signal_stack = before;
    thread->has_signal_stack = true; /* even if not: it may have to stand in for a small one */
    if (!is_in_the_way)
        wp_syscall(SYS_sigaltstack, &stack, &before);
    if (!(before.ss_flags & SS_DISABLE))
        wp_syscall(SYS_sigaltstack, &before, NULL);
}

static void withdraw(struct wp_thread *thread) {
    stack_t none = {.ss_flags = SS_DISABLE}, before = none;
    if (thread->has_signal_stack && !wp_syscall(SYS_sigaltstack, &none, &before) &&
        !(before.ss_flags & SS_DISABLE) && !in_use(thread, &before))
        wp_syscall(SYS_sigaltstack, &before, NULL);
}

void wp_signal_stack_remove(struct wp_thread *thread) {
    withdraw(thread);
    thread->has_signal_stack = false;
}

void wp_signal_stacks_note_handler(int number, wp_sigmask mask) {
    /* Go's runtime takes a signal stack that it finds for its own, and dies if it goes. Its
     * handlers block everything. A handler of faults is only the better for having a stack. */
    const wp_sigmask ordinary = 0x7ff80000; /* signals 20 to 31 */
    const wp_sigmask faults = WP_SIGNAL_BIT(SIGSEGV) | WP_SIGNAL_BIT(SIGBUS) |
                              WP_SIGNAL_BIT(SIGILL) | WP_SIGNAL_BIT(SIGFPE) |
                              WP_SIGNAL_BIT(SIGABRT) | WP_SIGNAL_BIT(SIGTRAP);
    if ((mask & ordinary) == ordinary)
        may_be_adopted = true;
    if (may_be_adopted || number <= 0 || number >= NSIG || (WP_SIGNAL_BIT(number) & faults) ||
        wp_process_borrowed())
        return;
    is_in_the_way = true;
    struct wp_thread *thread = wp_tls.thread;
    if (thread && (thread->host_signal_stack.ss_flags & SS_DISABLE))
        withdraw(thread);
}

WP_HOOK(WP_HOOKS_ALWAYS, int, sigaltstack, (const stack_t *stack, stack_t *old), (stack, old)) {
    struct wp_thread *thread = wp_tls.thread;
    if (!thread || !thread->has_signal_stack)
        return WP_REAL(sigaltstack)(stack, old);
    stack_t wanted = stack ? *stack : (stack_t){0}, before;
    int result = WP_REAL(sigaltstack)(stack, &before);
    if (result)
        return result;
    if (old)
        *old = in_use(thread, &before) ? thread->host_signal_stack : before;
    if (!stack)
        return 0;
    bool disabled = wanted.ss_flags & SS_DISABLE;
    thread->host_signal_stack = disabled ? (stack_t){.ss_flags = SS_DISABLE} : wanted;
    if (disabled && is_in_the_way)
        return 0;
    if (disabled || wanted.ss_size < frame_size + OUR_HANDLER) {
        /* A sample would overflow it, so ours stands in. */
        stack_t own = ours(thread);
        wp_syscall(SYS_sigaltstack, &own, NULL);
    } else if (wanted.ss_size < 2 * frame_size + OUR_HANDLER + HOST_HANDLER) {
        wp_dispositions_spare_signal_stacks();
    }
    return 0;
}
