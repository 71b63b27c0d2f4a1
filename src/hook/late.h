/* Hooks for a library that came too late to stand in by name, as after a dlopen. They are patched
 * into the definers' symbols, for what is bound from then on, and into the slots that are bound
 * already. Ordinary code, for one thread at a time. */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"

extern WP_HIDDEN bool wp_hooks_are_late;

/* Finds out whether they are, and if so which function each stands in for. It patches nothing. */
void wp_late_hooks_find(void);

/* Both do nothing unless the hooks are late, nor a second time. A pointer that the host has copied
 * meanwhile still leads to its hook afterwards. */
void wp_late_hooks_install(void);
void wp_late_hooks_remove(void);
