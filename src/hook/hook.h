/* Interposes a function of the C library or the allocator.
 *
 *     WP_HOOK(WP_HOOKS_ALLOCATION, void *, valloc, (size_t size), (size)) {
 *         return WP_REAL(valloc)(size);
 *     }
 *
 * The exported function is one indirect jump: to the body while the hook's group is on, and else
 * straight to the next definition. It works before our constructor has run. malloc and free save
 * even that jump, with entries of their own: see WP_HOOK_WITHOUT_ENTRY. */
#pragma once

#include <features.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/compiler.h"

/* Where time_t has two widths, the plain names of functions stand for the narrow one. */
_Static_assert(sizeof(time_t) == sizeof(long), "configure with CPPFLAGS=-U_TIME_BITS");

enum wp_hook_group {
    WP_HOOKS_NEVER = 0, /* only there for WP_REAL */
    WP_HOOKS_ALWAYS = 1 << 0,
    WP_HOOKS_ALLOCATION = 1 << 1,
    WP_HOOKS_FREE = 1 << 2,
    WP_HOOKS_RELEASE = 1 << 3, /* of locks */
    WP_HOOKS_WAIT = 1 << 4,
};

typedef void wp_function(void);

struct wp_hook {
    wp_function *target; /* the body or the real function */
    wp_function *real, *body, *entry;
    wp_function *absent; /* stands in for `real` in a C library that lacks it, or NULL */
    const char *name, *version;
    const struct link_map *definer; /* of `real`, if the hook is patched in: see patches.h */
    uint32_t groups;
    bool exported, resolved;
    bool
        is_shared; /* another library hooks it too, and must get the very call that the host made */
    bool on;       /* target == body, kept so that an entry can test it in one instruction */
};

/* Finds the real function. False if there is none, or if dlsym itself is the caller. */
bool wp_hook_resolve(struct wp_hook *hook);

/* These are ordinary code. */
void wp_hooks_resolve_all(void);
void wp_hooks_hide_absent(void);
/* Points the real functions' own symbols at the hooks, for modules that look there first. */
void wp_hooks_claim_definitions(void);
void wp_hooks_find_interposers(void);
extern WP_HIDDEN bool wp_hooks_are_sanitized; /* one of those is a sanitizer */
/* The groups that are on from now. */
void wp_hooks_enable(uint32_t groups);
/* Gives a hook that is not exported its real function. */
void wp_hook_bind(struct wp_hook *hook, wp_function *real);
/* Whether the host's calls to this exported function come to us, or will with late hooks. */
bool wp_hook_reaches(const char *name);
/* NULL when there is none. */
struct wp_hook *wp_hook_named(const char *name);
void wp_hooks_each(void (*visit)(struct wp_hook *hook, void *context), void *context);

/* In a hook's body, its own real function is known. Another's is once wp_host_init has run. */
#define WP_REAL(name) ((__typeof__(name##_body) *)name##_hook.real)
/* The hook as the host would call it. */
#define WP_HOOKED(name) ((__typeof__(name##_body) *)name##_hook.target)

/* lld discards a section that is reached only through its __start_ symbol. */
#if __has_attribute(retain)
#define WP_IN_HOOK_LIST __attribute__((section("wp_hooks"), used, retain))
#else
#define WP_IN_HOOK_LIST __attribute__((section("wp_hooks"), used))
#endif

#define WP_HOOK_RECORD(in_groups, type, function, parameters, arguments, ...)                      \
    static type function##_first parameters;                                                       \
    static type function##_body parameters;                                                        \
    static struct wp_hook function##_hook = {.target = (wp_function *)function##_first,            \
                                             .body = (wp_function *)function##_body,               \
                                             .entry = (wp_function *)wp_entry_##function,          \
                                             .groups = (in_groups),                                \
                                             __VA_ARGS__};                                         \
    static struct wp_hook *const function##_listed WP_IN_HOOK_LIST = &function##_hook;             \
    static type function##_first parameters {                                                      \
        if (!wp_hook_resolve(&function##_hook))                                                    \
            return (type)0;                                                                        \
        return WP_HOOKED(function) arguments;                                                      \
    }                                                                                              \
    static type function##_body parameters

#define WP_HOOK_IS_ON(name) (name##_hook.on)
#define WP_HOOK_IS_SHARED(name) (name##_hook.is_shared)

#define WP_HOOK_ENTRY(type, function, parameters, arguments)                                       \
    type wp_entry_##function parameters {                                                          \
        return WP_HOOKED(function) arguments;                                                      \
    }

/* For a function so hot that the jump counts: the caller writes wp_entry_FUNCTION. */
#define WP_HOOK_WITHOUT_ENTRY(newest, groups, type, function, parameters, arguments)               \
    type wp_entry_##function parameters;                                                           \
    WP_EXPORT type wp_exported_##function parameters __asm__(#function)                            \
        __attribute__((alias("wp_entry_" #function)));                                             \
                                                                                                   \
    WP_HOOK_RECORD(groups, type, function, parameters, arguments, .name = #function,               \
                   .version = (newest), .exported = true)

/* For a function that has an older version, which must not come to us: see libwickprof.map.in. */
#define WP_HOOK_VERSION(newest, groups, type, function, parameters, arguments)                     \
    WP_HOOK_WITHOUT_ENTRY(newest, groups, type, function, parameters, arguments);                  \
    WP_HOOK_ENTRY(type, function, parameters, arguments)                                           \
    static type function##_body parameters

#define WP_HOOK(groups, type, function, parameters, arguments)                                     \
    WP_HOOK_VERSION(NULL, groups, type, function, parameters, arguments)

/* For a function that only newer C libraries have. Where it is absent the hook is hidden from
 * dlsym, and a caller that has found it all the same gets one of these. */
int wp_absent_returning_code(void);
int wp_absent_setting_errno(void);
#define WP_REAL_OR_NULL(name) (name##_hook.real == name##_hook.absent ? NULL : WP_REAL(name))
#define WP_HOOK_IF_PRESENT(stand_in, groups, type, function, parameters, arguments)                \
    type wp_entry_##function parameters;                                                           \
    WP_EXPORT type wp_exported_##function parameters __asm__(#function)                            \
        __attribute__((alias("wp_entry_" #function)));                                             \
                                                                                                   \
    WP_HOOK_RECORD(groups, type, function, parameters, arguments, .name = #function,               \
                   .absent = (wp_function *)(stand_in), .exported = true);                         \
    WP_HOOK_ENTRY(type, function, parameters, arguments)                                           \
    static type function##_body parameters

/* For a function that only some hosts have. Calls come to it through patched GOT slots. */
#define WP_HOOK_PATCHED(symbol, groups, type, function, parameters, arguments)                     \
    type wp_entry_##function parameters;                                                           \
    WP_HOOK_RECORD(groups, type, function, parameters, arguments, .name = (symbol));               \
    WP_HOOK_ENTRY(type, function, parameters, arguments)                                           \
    static type function##_body parameters
