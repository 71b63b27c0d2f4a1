/* `wickprof attach`, with the library taking the samples. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "options/options.h"

/* Returns the exit status. */
int wp_attach(pid_t pid, const struct wp_options *options);
