/* What can be said of a process that cannot take the library. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "options/options.h"

/* Prints its resident size by mapping on stderr, as far as /proc shows that to us. */
void wp_print_resident_size(pid_t pid, const struct wp_options *options);
