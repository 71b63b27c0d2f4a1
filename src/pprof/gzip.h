/* gzip, on zlib. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

bool wp_is_gzip(const void *bytes, size_t size);

/* Appends the compressed bytes. Returns 0 or -ENOMEM. */
int wp_gzip(const void *bytes, size_t size, struct wp_buffer *out);

/* Appends what one or more gzip members hold; -EFBIG past the limits in limits.h. */
int wp_gunzip(const void *bytes, size_t size, struct wp_buffer *out, struct wp_error *error);
