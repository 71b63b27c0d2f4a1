/* Hooks that cannot stand in by name are patched in: into their definers' symbols, for what is
 * bound from then on, and into the slots that are bound already. Ordinary code, for one thread at a
 * time. */
#pragma once

#include "hook/dynamic.h"
#include "hook/hook.h"

/* The hook is to stand in for this module's function of its name. False if there is none. */
bool wp_patches_plan(struct wp_hook *hook, const struct link_map *definer);

/* The same for each heap function that the host gets from this module. Its own calls go straight to
 * them, or a block that it gets from its own malloc would be counted twice. */
void wp_patches_plan_allocator(const struct link_map *allocator);

/* Each is harmless a second time. A pointer that the host has copied meanwhile to its heap or stack
 * still leads to its hook after the removal. */
void wp_patches_install(void);
void wp_patches_remove(void);

/* Whether other threads may be loading and binding. Then nothing is patched until a type starts. */
extern WP_HIDDEN bool wp_hooks_are_late;
