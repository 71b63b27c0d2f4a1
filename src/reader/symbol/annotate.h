/* Writes what is known of one module's addresses into a profile. Ordinary code. */
#pragma once

#include "reader/symbol/lookup.h"

/* The owners of the batch's places are locations in the module; the rest is filled in here. When
 * the module cannot be read, the profile gets a warning. Returns 0 or -ENOMEM. */
int wp_annotate(struct wp_profile *profile, struct wp_binary *module,
                const struct wp_search *search, struct wp_batch *batch);

/* Removes those warnings, before another attempt. */
void wp_annotate_drop_warnings(struct wp_profile *profile);
