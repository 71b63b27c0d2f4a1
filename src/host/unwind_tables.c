#include "host/unwind_tables.h"

#include <string.h>

#include "hook/patches.h"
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

static bool plan(struct wp_hook *hook) {
    return wp_patches_plan(hook, wp_dynamic_definer(wp_modules_first(), hook->name));
}

/* Under the loader's lock, which keeps dlclose waiting. */
static int load(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    if (plan(&deregister_frame_hook) && plan(&register_frame_hook) && !wp_hooks_are_late)
        wp_patches_install();
    for (const struct link_map *link = wp_modules_first(); link; link = link->l_next) {
        if (link == wp_dynamic_self())
            continue;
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
