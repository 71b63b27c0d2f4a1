/* In a program built with -pg, the C library sets its handler for SIGPROF by a call that we cannot
 * see. It would count our samples as its own, and we would get none. */
#include "hook/hook.h"
#include "host/signals/dispositions.h"

#ifdef __GLIBC__
WP_HOOK(WP_HOOKS_ALWAYS, void, __monstartup, (unsigned long low, unsigned long high), (low, high)) {
    WP_REAL(__monstartup)(low, high);
    wp_dispositions_reclaim(SIGPROF);
}

WP_HOOK(WP_HOOKS_ALWAYS, void, moncontrol, (int is_on), (is_on)) {
    WP_REAL(moncontrol)(is_on);
    wp_dispositions_reclaim(SIGPROF);
}
#endif
