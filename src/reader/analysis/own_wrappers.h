/* The functions that the user names as wrappers. A profile lists them in its comments and keeps its
 * stacks whole, so nothing is lost from a file that is written with the option. Ordinary code. */
#pragma once

#include "reader/analysis/stacks.h"

/* Lists the functions that match, in place of any that were. */
int wp_own_wrappers_choose(struct wp_profile *profile, const char *pattern, struct wp_error *error);

/* Adds those of one profile to another. */
void wp_own_wrappers_copy(struct wp_profile *to, const struct wp_profile *from);
