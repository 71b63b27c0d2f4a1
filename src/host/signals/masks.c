#include "host/signals/masks.h"

#include <errno.h>

#include "hook/hook.h"
#include "host/process.h"
#include "host/signals/dispositions.h"

struct choice {
    int signal;
    bool hidden;
};

static int sibling(int number) {
    return number == SIGPROF ? SIGVTALRM : SIGPROF;
}

static struct choice current(const struct wp_thread *thread) {
    return (struct choice){thread->signal, thread->hides_signal};
}

static wp_sigmask hidden_bit(struct choice choice) {
    return choice.hidden && choice.signal ? WP_SIGNAL_BIT(choice.signal) : 0;
}

static wp_sigmask host_view(struct choice choice, wp_sigmask real) {
    return real & WP_SIGNAL_BIT(sibling(choice.signal)) ? real | hidden_bit(choice) : real;
}

int wp_mask_open_signal(wp_sigmask mask) {
    return !(mask & WP_SIGNAL_BIT(SIGPROF))     ? SIGPROF
           : !(mask & WP_SIGNAL_BIT(SIGVTALRM)) ? SIGVTALRM
                                                : 0;
}

/* Which of the two to keep open in secret. Fewer hosts have a use for SIGVTALRM. */
static struct choice choose_hidden(wp_sigmask taken) {
    wp_sigmask pending = 0;
    wp_syscall(SYS_rt_sigpending, &pending, sizeof pending);
    taken |= pending;
    int number = !(taken & WP_SIGNAL_BIT(SIGVTALRM)) ? SIGVTALRM
                 : !(taken & WP_SIGNAL_BIT(SIGPROF)) ? SIGPROF
                                                     : 0;
    return (struct choice){number, number != 0};
}

/* A move costs a new timer, so a thread stays where it is for as long as it can. */
static struct choice choose(struct choice now, wp_sigmask wanted) {
    switch (wanted & WP_SAMPLE_SIGNALS) {
    case 0:
        return (struct choice){now.signal ?: SIGPROF, now.hidden};
    case WP_SIGNAL_BIT(SIGPROF):
        return (struct choice){SIGVTALRM, false};
    case WP_SIGNAL_BIT(SIGVTALRM):
        return (struct choice){SIGPROF, false};
    default:
        return now.hidden ? now : wp_process_is_visited ? (struct choice){0} : choose_hidden(0);
    }
}

/* Call it with both signals blocked, or with a mask that suits the old choice and the new. */
static void apply(struct wp_thread *thread, struct choice choice) {
    const struct wp_sampler *sampler = wp_sampler;
    bool moves = choice.signal != thread->signal;
    if (choice.hidden || sampler)
        wp_claim_sample_signal(choice.signal);
    thread->hides_signal = choice.hidden;
    thread->signal = choice.signal;
    if (moves && (sampler = wp_sampler)) {
        sampler->disarm(thread);
        sampler->arm(thread);
    }
}

WP_HOOK(WP_HOOKS_ALWAYS, int, pthread_sigmask, (int how, const sigset_t *set, sigset_t *old),
        (how, set, old)) {
    return wp_host_sigmask(how, set, old);
}

typedef int mask_function(int how, const sigset_t *set, sigset_t *old);
static int change(mask_function *real_call, int how, const sigset_t *set, sigset_t *old);

WP_HOOK(WP_HOOKS_ALWAYS, int, sigprocmask, (int how, const sigset_t *set, sigset_t *old),
        (how, set, old)) {
    return change(WP_REAL(sigprocmask), how, set, old);
}

/* The general case, when the change may move the timer. */
static int change_slowly(mask_function *real_call, struct wp_thread *thread, int how,
                         const sigset_t *set, sigset_t *old) {
    if (wp_process_borrowed())
        return real_call(how, set, old);
    /* The timer goes first, so that no signal of ours is left pending behind the new mask. */
    const struct wp_sampler *sampler = wp_sampler;
    struct choice before = current(thread);
    wp_sigmask real = wp_change_sigmask(SIG_BLOCK, 0), seen = host_view(before, real);
    wp_sigmask given = wp_sigmask_of(set);
    wp_sigmask wanted = how == SIG_BLOCK     ? seen | given
                        : how == SIG_UNBLOCK ? seen & ~given
                                             : given;
    struct choice choice = choose(before, wanted);
    if (sampler && choice.signal != before.signal)
        sampler->disarm(thread);
    if (choice.signal != before.signal || choice.hidden != before.hidden) {
        wp_change_sigmask(SIG_BLOCK, WP_SAMPLE_SIGNALS);
        apply(thread, choice);
    }
    sigset_t edited = *set;
    wp_sigmask_store(&edited, wanted & ~hidden_bit(choice));
    int result = real_call(SIG_SETMASK, &edited, old);
    if (old)
        wp_sigmask_store(old, real);
    return result;
}

static int change(mask_function *real_call, int how, const sigset_t *set, sigset_t *old) {
    struct wp_thread *thread =
        wp_process_is_visited && !wp_tls.inside ? wp_thread_self() : wp_tls.thread;
    if (!thread || thread->ours || wp_unwind_is_in_library())
        return real_call(how, set, old);
    struct choice before = current(thread);
    wp_sigmask pair = set ? wp_sigmask_of(set) & WP_SAMPLE_SIGNALS : 0;
    bool blocks = how == SIG_BLOCK || how == SIG_SETMASK;
    int result;
    if (!set || (!blocks && how != SIG_UNBLOCK) || (!pair && before.signal) ||
        (!blocks && pair == WP_SAMPLE_SIGNALS && before.signal)) {
        result = real_call(how, set, old);
    } else if (blocks && pair == WP_SAMPLE_SIGNALS && before.hidden) {
        sigset_t edited = *set;
        wp_sigmask_store(&edited, wp_sigmask_of(set) & ~hidden_bit(before));
        result = real_call(how, &edited, old);
    } else {
        result = change_slowly(real_call, thread, how, set, old);
    }
    if (!result && old)
        wp_sigmask_store(old, host_view(before, wp_sigmask_of(old)));
    return result;
}

int wp_host_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return wp_hook_resolve(&pthread_sigmask_hook) ? change(WP_REAL(pthread_sigmask), how, set, old)
                                                  : ENOSYS;
}

void wp_mask_take_over(struct wp_thread *thread) {
    wp_sigmask real = wp_change_sigmask(SIG_BLOCK, 0);
    struct choice choice = choose(current(thread), host_view(current(thread), real));
    apply(thread, choice);
    if (real & hidden_bit(choice))
        wp_change_sigmask(SIG_UNBLOCK, hidden_bit(choice));
}

/* Only a signal to one's own tid may keep its si_code; the first form still goes to any thread. */
static void queue_again(int number, const siginfo_t *info) {
    if (info->si_code != SI_TKILL)
        wp_syscall(SYS_rt_sigqueueinfo, wp_gettid(), number, info);
    else
        wp_syscall(SYS_rt_tgsigqueueinfo, wp_getpid(), wp_gettid(), number, info);
}

/* The kernel drops a signal whose number is pending already, so no sample may be left there. */
static void discard_pending_sample(int number) {
    static const long at_once[2];
    const struct wp_sampler *sampler = wp_sampler;
    wp_sigmask set = WP_SIGNAL_BIT(number);
    siginfo_t info = {0};
    while (sampler && wp_syscall(SYS_rt_sigtimedwait, &set, &info, at_once, sizeof set) == number)
        if (!sampler->sent(&info)) {
            queue_again(number, &info);
            return;
        }
}

void wp_mask_discard_samples(void) {
    wp_sigmask pending = 0;
    wp_syscall(SYS_rt_sigpending, &pending, sizeof pending);
    if (pending & WP_SIGNAL_BIT(SIGPROF))
        discard_pending_sample(SIGPROF);
    if (pending & WP_SIGNAL_BIT(SIGVTALRM))
        discard_pending_sample(SIGVTALRM);
}

bool wp_mask_defer(int number, siginfo_t *info, ucontext_t *context) {
    struct wp_thread *thread = wp_tls.thread;
    wp_sigmask bit = WP_SIGNAL_BIT(number), real = wp_sigmask_of(&context->uc_sigmask);
    if (!thread || wp_tls.in_unmasking_wait || (real & bit) ||
        !(host_view(current(thread), real) & bit) || wp_process_borrowed())
        return false;
    struct choice choice = choose_hidden(bit);
    apply(thread, choice);
    wp_sigmask_store(&context->uc_sigmask, (real | bit) & ~hidden_bit(choice));
    discard_pending_sample(number);
    queue_again(number, info);
    return true;
}

wp_sigmask wp_mask_expose(void) {
    const struct wp_thread *thread = wp_tls.thread;
    if (!thread || !thread->hides_signal)
        return 0;
    wp_sigmask real = wp_change_sigmask(SIG_BLOCK, 0);
    wp_sigmask hidden = host_view(current(thread), real) & ~real;
    if (hidden)
        wp_change_sigmask(SIG_BLOCK, hidden);
    return hidden;
}
