/* Switches the recorders and their hooks to a set of types. */
#pragma once

#include "base/error.h"
#include <stdbool.h>
#include <stdint.h>

/* Those of `types` that cannot work in this process, with the first one's cause and remedy.
 * Ordinary code. */
uint32_t wp_recorders_unavailable(uint32_t types, struct wp_error *why);

/* The types that could disturb the host on this kernel, and so start only when they are named.
 * `why` gets `before` and the reason. */
uint32_t wp_recorders_unsafe(const char *before, struct wp_error *why);

/* Whether new threads come through our hook; if not, they must be searched for. */
bool wp_recorders_see_new_threads(void);

/* Records `types`, and no others, from now on. Ordinary code, under the control lock. After a
 * failure it must be called again, with what was running. */
int wp_recorders_switch(uint32_t types, struct wp_error *error);

/* In a child: a new store, and everything that needs no thread of ours. Signal-safe. */
void wp_recorders_forked(void);
/* Then the rest. Ordinary code. */
void wp_recorders_resume(void);
