/* The environment that makes a program load libwickprof.so and report to us. Ordinary code. */
#pragma once

#include "base/vec.h"
#include "options/options.h"

/* Gives the variables, ended by NULL, in memory that lasts. Only what recording needs is passed on:
 * outputs, endpoints and secrets are ours. `collector` is the variable with our address. */
int wp_preload_environment(const struct wp_options *options, const char *collector,
                           char ***environment, struct wp_error *error);
