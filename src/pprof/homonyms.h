/* Different functions of one name, such as static ones in two files. Ordinary code.
 *
 * A profile keeps plain names, which do not depend on what else was sampled. Whatever shows it, or
 * two of them together, writes these as "helper (a.c)" and "helper (b.c)". */
#pragma once

#include "pprof/profile.h"

/* For each function: the end of its file's path that tells it from its namesakes, or NULL if it
 * needs none. The caller frees the array, which is NULL when memory ran out. */
const char **wp_homonyms_find(const struct wp_profile *profile);
