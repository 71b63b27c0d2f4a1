/* Reads a profile in any known format, which its content decides. Ordinary code. */
#pragma once

#include "base/error.h"
#include "options/options.h"
#include "pprof/profile.h"

/* "-" is standard input. The caller frees the profile, which is not symbolized. An error names the
 * file, the position and the cause. */
int wp_input_read(const char *path, const struct wp_options *options, struct wp_profile **profile,
                  struct wp_error *error);

/* The same for bytes in memory. */
int wp_input_parse(const void *bytes, size_t size, const struct wp_options *options,
                   struct wp_profile **profile, struct wp_error *error);

/* From the first bytes of a file, which may be gzipped. */
bool wp_input_looks_like_pprof(const void *bytes, size_t size);
