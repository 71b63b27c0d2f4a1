#include "host/thread_name.h"

#include <string.h>
#include <sys/prctl.h>

#include "base/clock.h"

static _Atomic uint32_t renamings;

void wp_thread_name_ask(char name[16]) {
    memset(name, 0, 16);
    wp_syscall(SYS_prctl, PR_GET_NAME, name);
}

const char *wp_thread_name_recall(struct wp_thread *thread) {
    struct wp_known_name *known = &thread->name;
    uint64_t tick = wp_clock(CLOCK_MONOTONIC_COARSE);
    uint32_t so_far = renamings;
    if (!tick || tick != known->tick || so_far != known->renamings) {
        wp_thread_name_ask(known->text);
        known->tick = tick;
        known->renamings = so_far;
    }
    return known->text;
}

void wp_thread_names_forget(void) {
    renamings++;
}

WP_HOOK(WP_HOOKS_ALWAYS, int, pthread_setname_np, (pthread_t thread, const char *name),
        (thread, name)) {
    int result = WP_REAL(pthread_setname_np)(thread, name);
    wp_thread_names_forget();
    return result;
}
