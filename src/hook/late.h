/* Hooks for a library that came too late to stand in by name, as after a dlopen. All of them are
 * then patches. Ordinary code, for one thread at a time. */
#pragma once

#include "hook/patches.h"

/* Finds out whether they are late, and if so which function each stands in for. It patches nothing.
 */
void wp_late_hooks_find(void);

/* Both do nothing unless the hooks are late, nor a second time. */
void wp_late_hooks_install(void);
void wp_late_hooks_remove(void);
