#include "host/unwind_tables.h"

#include <string.h>

#include "hook/got.h"
#include "hook/hook.h"
#include "host/modules.h"
#include "unwind/tables.h"

#ifdef __arm__

void wp_unwind_tables_load(void) {}

#else

/* These are patched in and not exported. A plugin may bring an unwinder of its own, and its
 * exceptions would break if its tables came through us to another. */
WP_HOOK_PATCHED("__register_frame", WP_HOOKS_ALWAYS, void, register_frame, (void *table), (table)) {
    WP_REAL(register_frame)(table);
    wp_tables_register(table);
}

WP_HOOK_PATCHED("__deregister_frame", WP_HOOKS_ALWAYS, void, deregister_frame, (void *table),
                (table)) {
    wp_tables_deregister(table);
    WP_REAL(deregister_frame)(table);
}

static struct wp_hook *const hooks[] = {&deregister_frame_hook, &register_frame_hook};

/* For the calls that are bound from now on. */
static bool take_over(struct wp_hook *hook) {
    const struct link_map *definer = wp_dynamic_definer(wp_modules_first(), hook->name);
    ElfW(Sym) *symbol = definer ? (ElfW(Sym) *)wp_dynamic_symbol(definer, hook->name) : NULL;
    if (!symbol || (symbol->st_info & 0xf) != STT_FUNC)
        return false;
    wp_hook_bind(hook, (wp_function *)(definer->l_addr + symbol->st_value));
    wp_got_overwrite(definer, (uintptr_t *)&symbol->st_value,
                     (uintptr_t)hook->entry - definer->l_addr);
    return true;
}

static void patch_slot(const struct wp_got_slot *slot, void *unused) {
    (void)unused;
    for (size_t i = 0; i < WP_COUNT(hooks); i++)
        if (slot->name[0] == '_' && slot->name[1] == '_' && !strcmp(slot->name, hooks[i]->name) &&
            *slot->address == (uintptr_t)hooks[i]->real)
            wp_got_overwrite(slot->link, slot->address, (uintptr_t)hooks[i]->entry);
}

/* Under the loader's lock, which keeps dlclose waiting. */
static int load(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    bool patches = take_over(hooks[0]) && take_over(hooks[1]);
    for (const struct link_map *link = wp_modules_first(); link; link = link->l_next) {
        if (link == wp_dynamic_self())
            continue;
        if (patches)
            wp_got_each(link, patch_slot, NULL);
        struct wp_module module;
        const char *path = link == wp_modules_first() ? wp_executable_path() : link->l_name;
        if (path && strchr(path, '/') && wp_module_of_link(link, &module)) /* not the vDSO */
            wp_tables_read_file(&module, path);
    }
    return 1;
}

void wp_unwind_tables_load(void) {
    dl_iterate_phdr(load, NULL);
}

#endif
