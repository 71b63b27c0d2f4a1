/* gzip, on zlib. Ordinary code. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

bool wp_is_gzip(const void *bytes, size_t size);

/* Appends the compressed bytes. Returns 0 or -ENOMEM. */
int wp_gzip(const void *bytes, size_t size, struct wp_buffer *out);

/* The same, with an extra field in the header. */
int wp_gzip_with_extra(const void *bytes, size_t size, uint8_t *extra, size_t extra_size,
                       struct wp_buffer *out);

/* The header's extra field, if it has one of at least `least` bytes; else NULL. */
const uint8_t *wp_gzip_extra(const void *bytes, size_t size, size_t least);

/* Decompresses as much of the start as there is room and data for, and returns how much. */
size_t wp_gunzip_start(const void *bytes, size_t size, void *start, size_t room);

/* Appends what one or more gzip members hold; -EFBIG past the limits in limits.h. */
int wp_gunzip(const void *bytes, size_t size, struct wp_buffer *out, struct wp_error *error);
