/* Learns where main returns to, for the C libraries whose unwind tables do not say. */
#include "hook/hook.h"
#include "unwind/unwind.h"

#if WP_ROOTS_UNDESCRIBED

typedef int main_function(int argc, char **argv, char **environment);

static main_function *host_main;

static int run_main(int argc, char **argv, char **environment) {
    wp_unwind_ends_at(WP_ROOT_MAIN, __builtin_return_address(0));
    return host_main(argc, argv, environment);
}

/* glibc takes all seven arguments, and musl ignores those that its callers leave out. */
WP_HOOK(WP_HOOKS_ALWAYS, int, __libc_start_main,
        (main_function * entry, int argc, char **argv, void *init, void *fini, void *loader_fini,
         void *stack_end),
        (entry, argc, argv, init, fini, loader_fini, stack_end)) {
    host_main = entry;
    return WP_REAL(__libc_start_main)(run_main, argc, argv, init, fini, loader_fini, stack_end);
}

#endif
