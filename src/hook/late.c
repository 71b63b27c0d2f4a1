#include "hook/late.h"

#include <dlfcn.h>
#include <string.h>

#include "hook/got.h"
#include "hook/hook.h"

enum { FILTER_SIZE = 4096, MOST_PASSES = 100 };

bool wp_hooks_are_late;
static bool are_installed;
static const struct link_map *allocator; /* a shared one that is not the C library, or NULL */

static bool is_for_heap(const struct wp_hook *hook) {
    return hook->groups & (WP_HOOKS_ALLOCATION | WP_HOOKS_FREE);
}

static wp_function *function_of(const struct link_map *link, const char *name) {
    const ElfW(Sym) *symbol = wp_dynamic_symbol(link, name);
    return symbol && (symbol->st_info & 0xf) == STT_FUNC
               ? (wp_function *)(link->l_addr + symbol->st_value)
               : NULL;
}

/* The next definition is the C library's, but the host may get its own from an earlier module. */
static void find_definer(struct wp_hook *hook, void *unused) {
    (void)unused;
    const struct link_map *definer = wp_dynamic_rival(hook->name);
    if (!definer || !(hook->exported || (definer == allocator && is_for_heap(hook))))
        return;
    if (!wp_dynamic_is_c_library(definer)) {
        wp_function *real = function_of(definer, hook->name);
        if (!real)
            return;
        wp_hook_bind(hook, real);
    }
    hook->entry = hook->entry ?: function_of(wp_dynamic_self(), hook->name);
    /* Calls inside the executable go through no slot, and a part of them would mislead. */
    if (hook->resolved && hook->entry && definer != wp_modules_first())
        hook->late_definer = definer;
}

void wp_late_hooks_find(void) {
    const struct link_map *link = wp_modules_first(), *self = wp_dynamic_self();
    while (link && link != self && !wp_dynamic_is_c_library(link))
        link = link->l_next;
    wp_hooks_are_late = self && link && link != self && !wp_hooks_are_sanitized;
    if (!wp_hooks_are_late)
        return;
    allocator = wp_dynamic_rival("malloc");
    if (allocator && (allocator == wp_modules_first() || wp_dynamic_is_c_library(allocator)))
        allocator = NULL;
    wp_hooks_each(find_definer, NULL);
}

struct patching {
    bool installs;
    bool may_be_old[FILTER_SIZE]; /* by a function's address: few slots hold one of ours */
    unsigned long long loads;     /* how many modules had been loaded when the pass began */
    bool is_complete;
};

static uintptr_t old_value(const struct patching *patching, const struct wp_hook *hook) {
    return (uintptr_t)(patching->installs ? hook->real : hook->entry);
}

static uintptr_t new_value(const struct patching *patching, const struct wp_hook *hook) {
    return (uintptr_t)(patching->installs ? hook->entry : hook->real);
}

static void patch_symbol(struct wp_hook *hook, void *context) {
    struct patching *patching = context;
    if (!hook->late_definer)
        return;
    patching->may_be_old[old_value(patching, hook) / 16 % FILTER_SIZE] = true;
    wp_got_redefine(hook->late_definer, hook->name, old_value(patching, hook),
                    new_value(patching, hook));
}

static void patch_slot(const struct wp_got_slot *slot, void *context) {
    const struct patching *patching = context;
    uintptr_t value = *slot->address;
    bool is_allocators_own = slot->link == allocator && slot->is_defined_here;
    const struct wp_hook *hook = is_allocators_own || patching->may_be_old[value / 16 % FILTER_SIZE]
                                     ? wp_hook_named(slot->name)
                                     : NULL;
    if (!hook || !hook->late_definer)
        return;
    if (!is_allocators_own || !is_for_heap(hook)) {
        if (value == old_value(patching, hook))
            wp_got_overwrite(slot->link, slot->address, new_value(patching, hook));
    } else if (slot->is_for_calls && value != (uintptr_t)hook->real) {
        /* Or a block that the allocator gets from its own malloc would be counted twice. */
        wp_got_overwrite(slot->link, slot->address, (uintptr_t)hook->real);
    }
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    ((struct patching *)context)->loads = info->dlpi_adds;
    return 1;
}

/* Under the loader's lock, which keeps dlclose waiting. The newest modules are at the end, and may
 * be half relocated: a change to their pages' protection would crash the loader. */
static int patch_modules(struct dl_phdr_info *info, size_t size, void *context) {
    struct patching *patching = context;
    unsigned long long count = 0, newest = info->dlpi_adds - patching->loads;
    (void)size;
    for (const struct link_map *link = wp_modules_first(); link; link = link->l_next)
        count++;
    for (const struct link_map *link = wp_modules_first(); link && count-- > newest;
         link = link->l_next)
        wp_got_each(link, patch_slot, patching);
    patching->is_complete = !newest;
    return 1;
}

static void patch(bool installs) {
    static struct patching patching;
    if (!wp_hooks_are_late || are_installed == installs)
        return;
    are_installed = installs;
    memset(&patching, 0, sizeof patching);
    patching.installs = installs;
    wp_hooks_each(patch_symbol, &patching);
    /* At least twice, for a lazy binding that had found the old symbol. */
    for (int pass = 0; pass < 2 || (!patching.is_complete && pass < MOST_PASSES); pass++) {
        dl_iterate_phdr(count_loads, &patching);
        dladdr(&patching, &(Dl_info){0}); /* it waits for any dlopen that is under way */
        dl_iterate_phdr(patch_modules, &patching);
    }
    /* Modules were unloaded unseen until now. */
    wp_modules_closing();
    wp_modules_closed();
}

void wp_late_hooks_install(void) {
    patch(true);
}

void wp_late_hooks_remove(void) {
    patch(false);
}
