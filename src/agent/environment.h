/* What the way this process was started says about how to profile it. Ordinary code. */
#pragma once

#include <stdbool.h>

/* getenv, but NULL for an empty value and in a setuid program. */
const char *wp_environment(const char *name);

/* Whether the library is to start by itself. */
bool wp_environment_starts_us(void);

/* Whether our parent is profiled too, and writes to the same files. */
bool wp_environment_inherited(void);
