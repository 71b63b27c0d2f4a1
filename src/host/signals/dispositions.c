#include "host/signals/dispositions.h"

#include <errno.h>

#include "base/futex.h"
#include "hook/late.h"
#include "host/process.h"
#include "host/signals/masks.h"
#include "host/signals/signal_stack.h"

struct guard {
    _Atomic int number;
    _Atomic bool claimed;
    struct sigaction host;
};

static struct guard guards[] = {{.number = SIGPROF}, {.number = SIGVTALRM}, {.number = 0}};
static struct guard *const dump_guard = &guards[2];
static void (*_Atomic dump_requested)(void);
static _Atomic bool awaits_dump_signal;

static _Atomic bool sparing_signal_stacks;
static wp_sigmask added_to_mask[NSIG];

/* Held only across a sigaction call, with every signal blocked, so nobody waits on it for long and
 * no handler can find its own thread holding it. */
static _Atomic uint32_t guard_lock;

WP_HOOK(WP_HOOKS_ALWAYS, int, sigaction,
        (int number, const struct sigaction *action, struct sigaction *old),
        (number, action, old)) {
    return wp_host_sigaction(number, action, old);
}

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return wp_hook_resolve(&sigaction_hook) ? WP_REAL(sigaction)(number, action, old) : -1;
}

/* For a call that the host did not ask for. */
static int own_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    long arguments[6] = {number, (long)action, (long)old, sizeof(wp_sigmask)};
    return wp_sandbox_allows(SYS_rt_sigaction, arguments) ? real_sigaction(number, action, old)
                                                          : -1;
}

static wp_sigmask lock_guards(void) {
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, ~(wp_sigmask)0);
    wp_lock(&guard_lock);
    return mask;
}

static void unlock_guards(wp_sigmask mask) {
    wp_unlock(&guard_lock);
    wp_change_sigmask(SIG_SETMASK, mask);
}

static struct guard *guard_for(int number) {
    for (size_t i = 0; number && i < WP_COUNT(guards); i++)
        if (guards[i].number == number)
            return &guards[i];
    return NULL;
}

bool wp_signal_is_guarded(int number) {
    return guard_for(number);
}

static bool has_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

bool wp_host_handles(int number) {
    const struct guard *guard = guard_for(number);
    return guard && has_handler(&guard->host);
}

static void on_sample_signal(int number, siginfo_t *info, void *context);

static void on_dump_signal(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
    void (*requested)(void) = dump_requested;
    if (requested)
        requested();
}

void wp_dispositions_publish(void) {
    struct wp_store *store = wp_process->store;
    if (store)
        store->takes_dump_signal = has_handler(&dump_guard->host) || awaits_dump_signal;
}

void wp_dispositions_note_wait(const sigset_t *set) {
    int number = dump_guard->number;
    if (number && !awaits_dump_signal && set && (wp_sigmask_of(set) & WP_SIGNAL_BIT(number))) {
        awaits_dump_signal = true;
        wp_dispositions_publish();
    }
}

/* With late hooks a thread may have a signal stack that we never saw, and that a sample would
 * overflow. Go's are ample, and its other stacks are not: it is known by how it takes SIGURG. */
static int stack_flag(void) {
    struct sigaction urgent;
    return !wp_hooks_are_late || (!own_sigaction(SIGURG, NULL, &urgent) && has_handler(&urgent) &&
                                  (urgent.sa_flags & SA_ONSTACK))
               ? SA_ONSTACK
               : 0;
}

static void install(const struct guard *guard) {
    struct sigaction action = {.sa_flags = SA_SIGINFO | SA_RESTART | stack_flag()};
    wp_sigmask_store(&action.sa_mask, ~WP_FAULT_SIGNALS);
    action.sa_sigaction = guard == dump_guard ? on_dump_signal : on_sample_signal;
    if (guard == dump_guard)
        wp_dispositions_publish();
    if (guard == dump_guard && guard->host.sa_handler != SIG_DFL)
        action = guard->host;
    else if (has_handler(&guard->host)) /* it runs inside ours, so on the stack that it chose */
        action.sa_flags = SA_SIGINFO | (guard->host.sa_flags & (SA_RESTART | SA_ONSTACK));
    own_sigaction(guard->number, &action, NULL);
}

/* Does with a signal what the kernel would have done without us. */
static void deliver_to_host(int number, siginfo_t *info, ucontext_t *context) {
    struct guard *guard = guard_for(number);
    wp_process_store();
    wp_sigmask mask = lock_guards();
    struct sigaction host = guard->host;
    if (has_handler(&host) && (host.sa_flags & SA_RESETHAND)) {
        guard->host.sa_handler = SIG_DFL;
        install(guard);
    }
    unlock_guards(mask);

    if (host.sa_handler == SIG_DFL) {
        own_sigaction(number, &host, NULL);
        wp_syscall(SYS_tgkill, wp_getpid(), wp_gettid(), number);
        wp_change_sigmask(SIG_UNBLOCK, WP_SIGNAL_BIT(number));
    } else if (host.sa_handler != SIG_IGN) {
        mask = wp_sigmask_of(&context->uc_sigmask) | wp_sigmask_of(&host.sa_mask);
        wp_change_sigmask(SIG_SETMASK,
                          host.sa_flags & SA_NODEFER ? mask : mask | WP_SIGNAL_BIT(number));
        host.sa_sigaction(number, info, context);
    }
}

static void on_sample_signal(int number, siginfo_t *info, void *context) {
    const struct wp_sampler *sampler = wp_sampler;
    if (sampler && sampler->sent(info)) {
        wp_tls.sample_signals++;
        sampler->take(info, context);
    } else if (!wp_mask_defer(number, info, context)) {
        deliver_to_host(number, info, context);
    }
}

static bool is_ours(const struct sigaction *action) {
    return action->sa_sigaction == on_sample_signal || action->sa_sigaction == on_dump_signal;
}

static void claim(struct guard *guard) {
    struct sigaction now;
    if (!guard->claimed && !own_sigaction(guard->number, NULL, &now)) {
        guard->host = is_ours(&now) ? (struct sigaction){.sa_handler = SIG_DFL} : now;
        install(guard);
        guard->claimed = true;
    }
}

bool wp_claim_sample_signal(int number) {
    struct guard *guard = guard_for(number);
    if (guard && !guard->claimed) {
        wp_sigmask mask = lock_guards();
        claim(guard);
        unlock_guards(mask);
        if (wp_hooks_are_late)
            wp_dispositions_spare_signal_stacks();
    }
    return guard && guard->claimed;
}

/* Changes the mask of a handler of the host's, unless the host sets another just now. */
static bool change_mask(int number, const struct sigaction *action, wp_sigmask mask) {
    struct sigaction edited = *action, found;
    wp_sigmask_store(&edited.sa_mask, mask);
    if (own_sigaction(number, &edited, &found))
        return false;
    bool is_same = found.sa_handler == action->sa_handler && found.sa_flags == action->sa_flags;
    if (!is_same)
        own_sigaction(number, &found, NULL);
    return is_same;
}

static void restore_masks(void) {
    sparing_signal_stacks = false;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (added_to_mask[number] && !own_sigaction(number, NULL, &action))
            change_mask(number, &action, wp_sigmask_of(&action.sa_mask) & ~added_to_mask[number]);
        added_to_mask[number] = 0;
    }
}

void wp_release_sample_signals(void) {
    wp_sigmask mask = lock_guards();
    for (struct guard *guard = guards; guard < dump_guard; guard++) {
        if (guard->claimed && guard->host.sa_handler == SIG_DFL) {
            own_sigaction(guard->number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
            install(guard);
        } else if (guard->claimed) {
            own_sigaction(guard->number, &guard->host, NULL);
        }
        guard->claimed = false;
    }
    unlock_guards(mask);
    restore_masks();
}

void wp_claim_dump_signal(int number, void (*requested)(void)) {
    wp_sigmask mask = lock_guards();
    struct sigaction now;
    if (dump_guard->claimed && !own_sigaction(dump_guard->number, NULL, &now) && is_ours(&now))
        own_sigaction(dump_guard->number, &dump_guard->host, NULL);
    dump_guard->claimed = false;
    dump_guard->number = number;
    dump_requested = requested;
    if (number)
        claim(dump_guard);
    unlock_guards(mask);
}

/* A small signal stack has no room for our frame on top of the host's. */
static int sigaction_sparing_stack(int number, const struct sigaction *action,
                                   struct sigaction *old) {
    if (!sparing_signal_stacks || number <= 0 || number >= NSIG)
        return real_sigaction(number, action, old);
    struct sigaction edited;
    wp_sigmask added = 0, added_before = added_to_mask[number];
    if (action && has_handler(action) && (action->sa_flags & SA_ONSTACK)) {
        edited = *action;
        added = WP_SAMPLE_SIGNALS & ~wp_sigmask_of(&edited.sa_mask);
        wp_sigmask_store(&edited.sa_mask, wp_sigmask_of(&edited.sa_mask) | added);
        action = &edited;
    }
    int result = real_sigaction(number, action, old);
    if (!result && old)
        wp_sigmask_store(&old->sa_mask, wp_sigmask_of(&old->sa_mask) & ~added_before);
    if (!result && action && added != added_before && !wp_process_borrowed())
        added_to_mask[number] = added;
    return result;
}

void wp_dispositions_spare_signal_stacks(void) {
    if (atomic_exchange(&sparing_signal_stacks, true))
        return;
    int saved_errno = errno;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (own_sigaction(number, NULL, &action) || !has_handler(&action) || is_ours(&action) ||
            !(action.sa_flags & SA_ONSTACK))
            continue;
        wp_sigmask mask = wp_sigmask_of(&action.sa_mask), added = WP_SAMPLE_SIGNALS & ~mask;
        if (added && change_mask(number, &action, mask | added) && !wp_process_borrowed())
            added_to_mask[number] = added;
    }
    errno = saved_errno;
}

static void review_stack_flags(void) {
    int saved_errno = errno;
    wp_sigmask mask = lock_guards();
    for (size_t i = 0; i < WP_COUNT(guards); i++)
        if (guards[i].claimed)
            install(&guards[i]);
    unlock_guards(mask);
    errno = saved_errno;
}

int wp_host_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    struct guard *guard = guard_for(number);
    if (action && has_handler(action) && (action->sa_flags & SA_ONSTACK))
        wp_signal_stacks_note_handler(number, wp_sigmask_of(&action->sa_mask));
    if (!guard) {
        int result = sigaction_sparing_stack(number, action, old);
        if (number == SIGURG && action && wp_hooks_are_late && !wp_process_borrowed())
            review_stack_flags();
        return result;
    }
    struct sigaction wanted = action ? *action : (struct sigaction){0}, previous;
    int result;
    if (wp_process_borrowed()) { /* it has dispositions of its own, and no timer */
        result = real_sigaction(number, action, &previous);
        if (!result && is_ours(&previous))
            previous = guard->host;
    } else {
        wp_sigmask mask = lock_guards();
        result = real_sigaction(number, action && !guard->claimed ? &wanted : NULL, &previous);
        if (!result && guard->claimed) {
            if (is_ours(&previous) || guard != dump_guard)
                previous = guard->host;
            if (action) {
                guard->host = wanted;
                install(guard);
            }
        }
        unlock_guards(mask);
        const struct wp_sampler *sampler = wp_sampler;
        if (sampler && guard != dump_guard && has_handler(&wanted))
            sampler->make_way(number);
    }
    if (!result && old)
        *old = previous;
    return result;
}

void wp_dispositions_reclaim(int number) {
    const struct guard *guard = guard_for(number);
    struct sigaction now;
    if (guard && guard->claimed && !own_sigaction(number, NULL, &now) && !is_ours(&now))
        wp_host_sigaction(number, &now, NULL);
}

static bool is_ignored_behind_us(const struct guard *guard) {
    return guard != dump_guard && guard->claimed && guard->host.sa_handler == SIG_IGN;
}

void wp_dispositions_expose(void) {
    struct sigaction now;
    for (size_t i = 0; i < WP_COUNT(guards); i++)
        if (is_ignored_behind_us(&guards[i]) && !own_sigaction(guards[i].number, NULL, &now) &&
            is_ours(&now))
            own_sigaction(guards[i].number, &guards[i].host, NULL);
}

void wp_dispositions_conceal(void) {
    for (size_t i = 0; i < WP_COUNT(guards); i++)
        if (is_ignored_behind_us(&guards[i]) && !wp_process_borrowed())
            install(&guards[i]);
}

void wp_dispositions_forked(void) {
    guard_lock = 0;
    wp_dispositions_conceal(); /* another thread may have been spawning */
}
