#include "hook/patches.h"

#include <dlfcn.h>
#include <string.h>

#include "hook/got.h"

enum { FILTER_SIZE = 4096, MOST_PASSES = 100, MOST_COPIED = 16 };

bool wp_hooks_are_late;
static const struct link_map *planned_allocator;

static bool is_for_heap(const struct wp_hook *hook) {
    return hook->groups & (WP_HOOKS_ALLOCATION | WP_HOOKS_FREE);
}

bool wp_patches_plan(struct wp_hook *hook, const struct link_map *definer) {
    wp_function *real = definer ? wp_dynamic_function(definer, hook->name) : NULL;
    if (!real)
        return false;
    /* Of the C library's versions of it, the hook has the right one. */
    if (!hook->exported || !wp_dynamic_is_c_library(definer))
        wp_hook_bind(hook, real);
    hook->entry = hook->entry ?: wp_dynamic_function(wp_dynamic_self(), hook->name);
    hook->definer = hook->resolved && hook->entry ? definer : NULL;
    return hook->definer;
}

static void plan_for_allocator(struct wp_hook *hook, void *unused) {
    (void)unused;
    if (is_for_heap(hook) && !hook->definer && wp_dynamic_rival(hook->name) == planned_allocator)
        wp_patches_plan(hook, planned_allocator);
}

void wp_patches_plan_allocator(const struct link_map *allocator) {
    planned_allocator = allocator;
    wp_hooks_each(plan_for_allocator, NULL);
}

struct patching {
    bool installs;
    bool may_be_old[FILTER_SIZE]; /* by a function's address: few slots hold one of ours */
    unsigned long long loads;     /* how many modules had been loaded when the pass began */
    bool is_complete;
    /* The heap functions whose addresses the module at hand can take. */
    struct wp_got_change copied[MOST_COPIED];
    size_t copied_count;
};

static struct wp_got_change change_for(const struct patching *patching,
                                       const struct wp_hook *hook) {
    uintptr_t real = (uintptr_t)hook->real, entry = (uintptr_t)hook->entry;
    return patching->installs ? (struct wp_got_change){real, entry}
                              : (struct wp_got_change){entry, real};
}

static bool is_loaded(const struct link_map *module) {
    const struct link_map *link = wp_modules_first();
    while (link && link != module)
        link = link->l_next;
    return link;
}

static void patch_symbol(struct wp_hook *hook, void *context) {
    struct patching *patching = context;
    if (!hook->definer || !is_loaded(hook->definer))
        return;
    struct wp_got_change change = change_for(patching, hook);
    patching->may_be_old[change.from / 16 % FILTER_SIZE] = true;
    wp_got_redefine(hook->definer, hook->name, change.from, change.to);
}

static void patch_slot(const struct wp_got_slot *slot, void *context) {
    struct patching *patching = context;
    uintptr_t value = *slot->address;
    bool is_allocators_own = slot->link == planned_allocator && slot->is_defined_here;
    const struct wp_hook *hook = is_allocators_own || patching->may_be_old[value / 16 % FILTER_SIZE]
                                     ? wp_hook_named(slot->name)
                                     : NULL;
    if (!hook || !hook->resolved)
        return;
    struct wp_got_change change = change_for(patching, hook);
    if (is_allocators_own && is_for_heap(hook)) {
        if (value == (uintptr_t)hook->entry ||
            (slot->is_for_calls && value != (uintptr_t)hook->real))
            wp_got_overwrite(slot->link, slot->address, (uintptr_t)hook->real);
    } else if (hook->definer && value == change.from) {
        wp_got_overwrite(slot->link, slot->address, change.to);
        size_t known = 0;
        while (known < patching->copied_count && patching->copied[known].from != value)
            known++;
        if (!slot->is_for_calls && is_for_heap(hook) && known == patching->copied_count &&
            known < MOST_COPIED)
            patching->copied[patching->copied_count++] = change;
    }
}

/* A library often keeps `malloc` in a variable, and asks later whether that is still `malloc`. */
static void patch_module(const struct link_map *link, struct patching *patching) {
    patching->copied_count = 0;
    wp_got_each(link, patch_slot, patching);
    if (patching->copied_count && link != wp_dynamic_self() && link != planned_allocator)
        wp_got_change_variables(link, patching->copied, patching->copied_count);
}

/* These run under the loader's lock, which keeps dlclose waiting. */

static int patch_symbols(struct dl_phdr_info *info, size_t size, void *context) {
    (void)info, (void)size;
    wp_hooks_each(patch_symbol, context);
    return 1;
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    ((struct patching *)context)->loads = info->dlpi_adds;
    return 1;
}

/* The newest modules are at the end, and may be half relocated: a change to their pages' protection
 * would crash the loader. */
static int patch_modules(struct dl_phdr_info *info, size_t size, void *context) {
    struct patching *patching = context;
    unsigned long long count = 0, newest = info->dlpi_adds - patching->loads;
    (void)size;
    for (const struct link_map *link = wp_modules_first(); link; link = link->l_next)
        count++;
    for (const struct link_map *link = wp_modules_first(); link && count-- > newest;
         link = link->l_next)
        patch_module(link, patching);
    patching->is_complete = !newest;
    return 1;
}

static void patch(bool installs) {
    static struct patching patching;
    memset(&patching, 0, sizeof patching);
    patching.installs = installs;
    dl_iterate_phdr(patch_symbols, &patching);
    /* The second is for another thread's lazy binding that had found the old symbol. */
    int passes = wp_hooks_are_late ? 2 : 1;
    for (int pass = 0; pass < passes || (!patching.is_complete && pass < MOST_PASSES); pass++) {
        dl_iterate_phdr(count_loads, &patching);
        if (wp_hooks_are_late)
            dladdr(&patching, &(Dl_info){0}); /* it waits for any dlopen that is under way */
        dl_iterate_phdr(patch_modules, &patching);
    }
}

void wp_patches_install(void) {
    patch(true);
}

void wp_patches_remove(void) {
    patch(false);
}
