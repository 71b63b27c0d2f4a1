#include "hook/hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "hook/dynamic.h"
#include "hook/got.h"

/* The linker gathers the list. */
extern struct wp_hook *const __start_wp_hooks[] WP_HIDDEN, *const __stop_wp_hooks[] WP_HIDDEN;

#define EACH_HOOK(at) for (struct wp_hook *const *at = __start_wp_hooks; at < __stop_wp_hooks; at++)

bool wp_hooks_are_sanitized;
static __thread bool resolving __attribute__((tls_model("initial-exec"))); /* in dlsym */
static uint32_t enabled_groups = WP_HOOKS_ALWAYS;

static void aim(struct wp_hook *hook) {
    if (!hook->resolved)
        return;
    bool on = hook->groups & enabled_groups;
    __atomic_store_n(&hook->target, on ? hook->body : hook->real, __ATOMIC_RELEASE);
    __atomic_store_n(&hook->on, on, __ATOMIC_RELEASE);
}

/* Before glibc 2.36, dlsym gives the oldest version of a function. dlvsym gives the right one, but
 * passes over another library that stands in for it. */
static void *right_version(const struct wp_hook *hook, void *next) {
#if defined(__GLIBC__) && defined(__x86_64__)
    void *versioned = hook->version && wp_dynamic_has_our_libc()
                          ? dlvsym(RTLD_NEXT, hook->name, hook->version)
                          : NULL;
    Dl_info ours, theirs;
    if (versioned && versioned != next && dladdr(versioned, &ours) && dladdr(next, &theirs) &&
        ours.dli_fbase == theirs.dli_fbase)
        return versioned;
#endif
    return (void)hook, next;
}

static void *look_up(const struct wp_hook *hook) {
    void *real = right_version(hook, dlsym(RTLD_NEXT, hook->name));
    /* Nothing is next when the C library comes before us. */
    real = real ?: dlsym(RTLD_DEFAULT, hook->name);
    if (real && real != (void *)hook->entry)
        return real;
    dlerror(); /* the host must not find our error */
    return (void *)hook->absent;
}

int wp_absent_returning_code(void) {
    return ENOSYS;
}

int wp_absent_setting_errno(void) {
    errno = ENOSYS;
    return -1;
}

void wp_hook_bind(struct wp_hook *hook, wp_function *real) {
    hook->real = real;
    hook->resolved = true;
    aim(hook);
}

bool wp_hook_resolve(struct wp_hook *hook) {
    if (!hook->resolved && !resolving) {
        int saved_errno = errno;
        resolving = true;
        void *real = look_up(hook);
        resolving = false;
        if (real)
            wp_hook_bind(hook, (wp_function *)real);
        errno = saved_errno;
    }
    return hook->resolved;
}

void wp_hooks_resolve_all(void) {
    /* The allocator first, since dlsym may use it. */
    EACH_HOOK (at)
        if ((*at)->exported && ((*at)->groups & (WP_HOOKS_ALLOCATION | WP_HOOKS_FREE)))
            wp_hook_resolve(*at);
    /* A dlsym that fails is sure to, and the allocator may take locks, so those come last. */
    for (int may_fail = 0; may_fail < 2; may_fail++)
        EACH_HOOK (at)
            if ((*at)->exported && (may_fail || !(*at)->absent))
                wp_hook_resolve(*at);
}

void wp_hooks_find_interposers(void) {
    const struct link_map *self = wp_dynamic_self();
    /* The C library ends the search, so only the few modules before it need a look. */
    for (const struct link_map *link = self ? wp_modules_first() : NULL;
         link && (link == self || !wp_dynamic_is_c_library(link)); link = link->l_next) {
        wp_hooks_are_sanitized |= wp_dynamic_symbol(link, "__sanitizer_set_report_path") != NULL;
        EACH_HOOK (at)
            if (link != self && (*at)->exported && wp_dynamic_symbol(link, (*at)->name))
                (*at)->is_shared = true;
    }
}

void wp_hooks_hide_absent(void) {
    const struct link_map *self = wp_dynamic_self();
    EACH_HOOK (at)
        if (self && (*at)->absent && (*at)->real == (*at)->absent)
            wp_got_redefine(self, (*at)->name, (uintptr_t)(*at)->entry, 0);
}

void wp_hooks_claim_definitions(void) {
    EACH_HOOK (at) {
        const struct wp_hook *hook = *at;
        const struct link_map *definer =
            hook->exported && hook->resolved && hook->entry && !wp_dynamic_rival(hook->name)
                ? wp_dynamic_next(hook->name)
                : NULL;
        if (definer)
            wp_got_redefine(definer, hook->name, (uintptr_t)hook->real, (uintptr_t)hook->entry);
    }
}

void wp_hooks_enable(uint32_t groups) {
    enabled_groups = groups | WP_HOOKS_ALWAYS;
    EACH_HOOK (at)
        aim(*at);
}

bool wp_hook_reaches(const char *name) {
    const struct wp_hook *hook = wp_hook_named(name);
    return (hook && hook->definer && hook->definer != wp_modules_first()) ||
           !wp_dynamic_rival(name);
}

struct wp_hook *wp_hook_named(const char *name) {
    EACH_HOOK (at)
        if ((*at)->name[0] == name[0] && !strcmp((*at)->name, name))
            return *at;
    return NULL;
}

void wp_hooks_each(void (*visit)(struct wp_hook *hook, void *context), void *context) {
    EACH_HOOK (at)
        visit(*at, context);
}
