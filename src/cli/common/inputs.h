/* The profiles that commands are given. Ordinary code. */
#pragma once

#include "base/error.h"
#include "options/options.h"
#include "pprof/profile.h"

/* Reads a file of any known format ("-" is standard input) and, unless options->symbols is none,
 * names its bare addresses from the files on this machine. The caller frees the profile. */
int wp_inputs_load(const char *path, const struct wp_options *options, struct wp_profile **profile,
                   struct wp_error *error);
