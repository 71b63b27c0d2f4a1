/* The older ways to set a disposition. Inside the C library they bypass our sigaction. */
#include "hook/hook.h"
#include "host/signals/dispositions.h"
#include "host/signals/masks.h"

typedef void (*handler_t)(int);

static handler_t set_handler(int number, handler_t handler, int flags, bool blocks_itself) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (blocks_itself)
        sigaddset(&action.sa_mask, number);
    return wp_host_sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

#define SIGNAL_HOOK(name, flags, blocks_itself)                                                    \
    WP_HOOK(WP_HOOKS_ALWAYS, handler_t, name, (int number, handler_t handler),                     \
            (number, handler)) {                                                                   \
        if (!wp_signal_is_guarded(number) || handler == SIG_ERR)                                   \
            return WP_REAL(name)(number, handler);                                                 \
        return set_handler(number, handler, flags, blocks_itself);                                 \
    }

SIGNAL_HOOK(signal, SA_RESTART, true)
SIGNAL_HOOK(bsd_signal, SA_RESTART, true)
#ifdef __GLIBC__
SIGNAL_HOOK(ssignal, SA_RESTART, true)
SIGNAL_HOOK(sysv_signal, (int)(SA_RESETHAND | SA_NODEFER), false)
SIGNAL_HOOK(__sysv_signal, (int)(SA_RESETHAND | SA_NODEFER), false) /* `signal` in strict ISO C */
#endif

WP_HOOK(WP_HOOKS_ALWAYS, int, sigignore, (int number), (number)) {
    if (!wp_signal_is_guarded(number))
        return WP_REAL(sigignore)(number);
    return set_handler(number, SIG_IGN, 0, false) == SIG_ERR ? -1 : 0;
}

WP_HOOK(WP_HOOKS_ALWAYS, int, siginterrupt, (int number, int interrupts), (number, interrupts)) {
    struct sigaction action;
    if (!wp_signal_is_guarded(number) || wp_host_sigaction(number, NULL, &action))
        return WP_REAL(siginterrupt)(number, interrupts);
    action.sa_flags = interrupts ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
    return wp_host_sigaction(number, &action, NULL);
}

/* Returns whether the signal was blocked. */
static bool change_one(int how, int number) {
    sigset_t one, old;
    sigemptyset(&one);
    sigaddset(&one, number);
    return !wp_host_sigmask(how, &one, &old) && sigismember(&old, number) == 1;
}

WP_HOOK(WP_HOOKS_ALWAYS, int, sighold, (int number), (number)) {
    if (!wp_signal_is_guarded(number))
        return WP_REAL(sighold)(number);
    change_one(SIG_BLOCK, number);
    return 0;
}

WP_HOOK(WP_HOOKS_ALWAYS, int, sigrelse, (int number), (number)) {
    if (!wp_signal_is_guarded(number))
        return WP_REAL(sigrelse)(number);
    change_one(SIG_UNBLOCK, number);
    return 0;
}

WP_HOOK(WP_HOOKS_ALWAYS, handler_t, sigset, (int number, handler_t handler), (number, handler)) {
    struct sigaction old;
    if (!wp_signal_is_guarded(number) || wp_host_sigaction(number, NULL, &old))
        return WP_REAL(sigset)(number, handler);
    if (handler != SIG_HOLD)
        set_handler(number, handler, 0, false);
    return change_one(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, number) ? SIG_HOLD
                                                                             : old.sa_handler;
}
