/* Keeps secrets out of what other processes inherit or can list. Ordinary code, though it never
 * allocates. */
#pragma once

#include "options/options.h"

/* What stands in a secret's place. A process that would need it refuses, and says why. */
#define WP_WITHHELD "@"

/* Overwrites `value`, once it has been applied, if the option makes it a secret. */
void wp_withhold(const struct wp_option *option, char *value);

/* The same for every WICKPROF_ variable. */
void wp_withhold_environment(void);
