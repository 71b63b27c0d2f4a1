/* profile.proto, to and from bytes. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "pprof/profile.h"

/* Appends the profile to `out`. Bytes that are not UTF-8 become U+FFFD. */
int wp_profile_encode(const struct wp_profile *profile, bool gzip, struct wp_buffer *out,
                      struct wp_error *error);

/* Reads a profile, gzipped or not. The caller frees it. */
int wp_profile_decode(const void *bytes, size_t size, struct wp_profile **profile,
                      struct wp_error *error);
