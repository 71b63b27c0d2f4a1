/* The environment that makes a program load libwickprof.so and report to us. Ordinary code. */
#pragma once

#include <limits.h>

#include "base/options.h"
#include "base/vec.h"

/* Finds the library that was installed with this command, wherever that is now. */
int wp_preload_find_library(char path[static PATH_MAX], struct wp_error *error);

/* Gives the variables, ended by NULL, in memory that lasts. Only what recording needs is passed on:
 * outputs, endpoints and secrets are ours. `collector` is the variable with our address. */
int wp_preload_environment(const struct wp_options *options, const char *collector,
                           char ***environment, struct wp_error *error);
