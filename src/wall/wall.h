/* For `threads`, and for a `wall` that was named: a thread of ours that looks at every other, and
 * sends them no signal, so that no sleep is interrupted. Ordinary code, for one thread at a time.
 */
#pragma once

#include <stdint.h>

/* Starts, changes or, with no types, stops the observer. It has looked once when this returns.
 * Returns 0 or a negative errno. */
int wp_wall_configure(uint32_t types, uint32_t hz);

/* Brings `threads` up to date, if it is on. For any thread. */
void wp_wall_look_now(void);

/* In a child, which has no observer. Signal-safe. */
void wp_wall_forked(void);
