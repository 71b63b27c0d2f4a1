/* What the way this process was started says about how to profile it. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* getenv, but NULL for an empty value and in a setuid program. */
const char *wp_environment(const char *name);

/* Whether the library is to start by itself. */
bool wp_environment_starts_us(void);

/* Whether our parent is profiled too, and writes to the same files. */
bool wp_environment_inherited(void);

/* Makes the present folder the one where profiling began, unless there is one already. */
void wp_environment_note_folder(void);

/* Takes that folder from a forebear whose `output` has the same hash, or else notes it and tells
 * descendants. Only for a constructor, since it changes the environment. */
void wp_environment_share_folder(uint32_t outputs);
