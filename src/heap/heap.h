/* The heap recorder, as the agent drives it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Before the hooks go on; the rate changes only while they are off. False for lack of memory.
 * Signal-safe. */
bool wp_heap_prepare(uint32_t rate);

/* Records these types from now on. The hooks that they need are on already. Signal-safe. */
void wp_heap_set_types(uint32_t types);

/* The same for the blocks that the host notes itself. */
void wp_heap_set_notes(uint32_t types);

/* Whether the executable was linked with libwickprof-wrap.a. */
bool wp_heap_is_wrapped(void);

/* Empties the live table. Signal-safe. */
void wp_heap_forget_all(void);

/* In a child, before and after it gets its store, with the blocks that it inherits. */
void wp_heap_forked(void);
void wp_heap_restart(void);
