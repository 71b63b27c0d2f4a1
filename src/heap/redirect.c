/* Exporting mallocx would fool hosts that probe for jemalloc, and exporting operator new would
 * override a plugin's own. So those hooks are patched in, and only for functions that the host gets
 * from its allocator: in the GOT slots of what is loaded, and in the allocator's symbol table for
 * what is bound or loaded later. */
#include "heap/heap.h"
#include "hook/got.h"
#include "hook/hook.h"

static struct wp_hook *heap_hook_named(const char *name) {
    /* This runs for every relocation of a large C++ program, so most names must fail quickly. */
    if (name[0] == '_' && (name[1] != 'Z' || (name[2] != 'n' && name[2] != 'd')))
        return NULL;
    struct wp_hook *hook = wp_hook_named(name);
    return hook && hook->resolved && (hook->groups & (WP_HOOKS_ALLOCATION | WP_HOOKS_FREE)) ? hook
                                                                                            : NULL;
}

/* In the allocator itself, calls go the other way: straight to the real function, so that a block
 * that it gets from its own malloc is not counted twice. */
static void patch_slot(const struct wp_got_slot *slot, void *allocator) {
    struct wp_hook *hook = heap_hook_named(slot->name);
    if (!hook)
        return;
    bool is_call = slot->is_for_calls || *slot->address == (uintptr_t)hook->entry;
    if (slot->link == allocator && slot->is_defined_here && is_call)
        wp_got_overwrite(slot->link, slot->address, (uintptr_t)hook->real);
    else if (slot->link != allocator && !hook->exported && *slot->address == (uintptr_t)hook->real)
        wp_got_overwrite(slot->link, slot->address, (uintptr_t)hook->entry);
}

static void take_over(struct wp_hook *hook, void *context) {
    const struct link_map *allocator = context;
    if (hook->exported || wp_dynamic_definer(wp_modules_first(), hook->name) != allocator)
        return;
    ElfW(Sym) *symbol = (ElfW(Sym) *)wp_dynamic_symbol(allocator, hook->name);
    if ((symbol->st_info & 0xf) != STT_FUNC)
        return;
    wp_hook_bind(hook, (wp_function *)(allocator->l_addr + symbol->st_value));
    wp_got_overwrite(allocator, (uintptr_t *)&symbol->st_value,
                     (uintptr_t)hook->entry - allocator->l_addr);
}

static void take_over_from_executable(struct wp_hook *hook, void *executable) {
    const struct link_map *link = executable;
    bool is_for_heap = hook->groups & (WP_HOOKS_ALLOCATION | WP_HOOKS_FREE);
    const ElfW(Sym) *symbol = is_for_heap ? wp_dynamic_symbol(link, hook->name) : NULL;
    if (!symbol || (symbol->st_info & 0xf) != STT_FUNC)
        return;
    wp_hook_bind(hook, (wp_function *)(link->l_addr + symbol->st_value));
    wp_got_redefine(link, hook->name, (uintptr_t)hook->real, (uintptr_t)hook->entry);
}

static void patch_library_slot(const struct wp_got_slot *slot, void *unused) {
    const struct wp_hook *hook = heap_hook_named(slot->name);
    if (hook && *slot->address == (uintptr_t)hook->real)
        wp_got_overwrite(slot->link, slot->address, (uintptr_t)hook->entry);
    (void)unused;
}

/* The linker has wrapped the executable's own calls, but those of libraries go straight in. */
static void redirect_libraries(const struct link_map *executable) {
    wp_hooks_each(take_over_from_executable, (void *)executable);
    for (const struct link_map *link = executable->l_next; link; link = link->l_next)
        wp_got_each(link, patch_library_slot, NULL);
}

void wp_heap_redirect(void) {
    if (wp_heap_is_wrapped() && wp_dynamic_rival("malloc") == wp_modules_first()) {
        redirect_libraries(wp_modules_first());
        return;
    }
    const struct link_map *self = wp_dynamic_self();
    if (!self || wp_dynamic_rival("malloc"))
        return;
    const struct link_map *allocator = wp_dynamic_next("malloc");
    if (!allocator || wp_dynamic_is_c_library(allocator))
        return; /* the C library's own has no more to it */
    wp_hooks_each(take_over, (void *)allocator);
    for (const struct link_map *link = wp_modules_first(); link; link = link->l_next)
        if (link != self)
            wp_got_each(link, patch_slot, (void *)allocator);
}
