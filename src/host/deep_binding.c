/* A plugin that is opened with RTLD_DEEPBIND binds to the C library before it looks at us, so its
 * frees would go unseen and the blocks would seem leaked. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "hook/hook.h"

/* dlopen looks for files where its caller does, and knows that by the return address. So every way
 * out of this hook must be a jump, however the library is compiled. */
#if __has_attribute(musttail)
#define ENDS_IN_JUMP
#define JUMP_TO __attribute__((musttail)) return
#elif !defined(__clang__)
#define ENDS_IN_JUMP                                                                               \
    __attribute__((optimize("O2", "optimize-sibling-calls"), no_instrument_function,               \
                   no_profile_instrument_function, no_sanitize_thread))
#define JUMP_TO return
#endif

#if defined(JUMP_TO) && defined(RTLD_DEEPBIND)
static struct wp_hook dlopen_hook = {.name = "dlopen", .exported = true};
static struct wp_hook *const dlopen_listed WP_IN_HOOK_LIST = &dlopen_hook;

static WP_NOINLINE bool prepare(int flags) {
    static atomic_flag has_claimed = ATOMIC_FLAG_INIT;
    if ((flags & RTLD_DEEPBIND) && !atomic_flag_test_and_set(&has_claimed)) {
        wp_hooks_resolve_all();
        wp_hooks_claim_definitions();
    }
    return wp_hook_resolve(&dlopen_hook);
}

WP_EXPORT ENDS_IN_JUMP void *dlopen(const char *file, int flags) {
    if (!prepare(flags))
        return NULL;
    JUMP_TO((__typeof__(dlopen) *)dlopen_hook.real)(file, flags);
}
#endif
