/* Variables of our own in the host's environment, for its descendants to find. Signal-safe: setenv
 * allocates, and shells have one of their own that must not be called before main. */
#pragma once

#include <stddef.h>

/* The value, or NULL. `environment` may be NULL. */
const char *wp_variable_in(char *const *environment, const char *name);

/* Adds "NAME=value", or replaces that name's. The text must last. */
void wp_variable_put(char *entry);

size_t wp_variable_count(char *const *environment);

/* Copies `from` to `to` with `entry` in it. `to` has room for one more, and the NULL. */
void wp_variables_with(char *const *from, char *entry, char **to);
