#include "hook/late.h"

static bool are_installed;

/* The next definition is the C library's, but the host may get its own from an earlier module. */
static void plan(struct wp_hook *hook, void *unused) {
    (void)unused;
    const struct link_map *definer = hook->exported ? wp_dynamic_rival(hook->name) : NULL;
    /* Calls inside the executable go through no slot, and a part of them would mislead. */
    if (wp_patches_plan(hook, definer) && definer == wp_modules_first())
        hook->definer = NULL;
}

void wp_late_hooks_find(void) {
    const struct link_map *link = wp_modules_first(), *self = wp_dynamic_self();
    while (link && link != self && !wp_dynamic_is_c_library(link))
        link = link->l_next;
    wp_hooks_are_late = self && link && link != self && !wp_hooks_are_sanitized;
    if (!wp_hooks_are_late)
        return;
    wp_hooks_each(plan, NULL);
    const struct link_map *allocator = wp_dynamic_rival("malloc");
    if (allocator && allocator != wp_modules_first() && !wp_dynamic_is_c_library(allocator))
        wp_patches_plan_allocator(allocator);
}

static void switch_to(bool installs) {
    if (!wp_hooks_are_late || are_installed == installs)
        return;
    if ((are_installed = installs))
        wp_patches_install();
    else
        wp_patches_remove();
    /* Modules were unloaded unseen until now. */
    wp_modules_closing();
    wp_modules_closed();
}

void wp_late_hooks_install(void) {
    switch_to(true);
}

void wp_late_hooks_remove(void) {
    switch_to(false);
}
