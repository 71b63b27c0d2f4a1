/* The environment that makes a program load libwickprof.so and report to us. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "options/options.h"

/* Appends "WICKPROF_NAME=value" and a NUL for each option that recording needs. */
void wp_preload_settings(const struct wp_options *options, struct wp_buffer *out);

/* Gives the variables, ended by NULL, in memory that lasts. Only what recording needs is passed on:
 * outputs, endpoints and secrets are ours. `collector` is the variable with our address. */
int wp_preload_environment(const struct wp_options *options, const char *collector,
                           char ***environment, struct wp_error *error);
