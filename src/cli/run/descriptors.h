/* The descriptors that we were started with. Ordinary code. */
#pragma once

#include "base/vec.h"
#include "options/options.h"

typedef WP_VEC(int) wp_descriptors;

/* Lists them, but for `except` and those that an output names. A standard one that is closed gets
 * /dev/null, until an exec, so that no file of ours takes its number. Call it before opening
 * anything. */
void wp_descriptors_list(const struct wp_options *options, int except, wp_descriptors *list);

/* Lets go of them, or a reader would not see the end of a pipe that the program has closed. */
void wp_descriptors_release(wp_descriptors *list);

/* Each live process takes two descriptors while there are any. */
void wp_descriptors_raise_limit(void);
