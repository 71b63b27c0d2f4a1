/* Whole files. Ordinary code. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

/* Appends the file's bytes to `out`; -EFBIG when there are more than `limit`. */
int wp_file_read(const char *path, size_t limit, struct wp_buffer *out, struct wp_error *error);

/* Replaces `path` atomically: a failure leaves the old file and nothing else. A device or pipe is
 * written in place, and "-" is standard output. */
int wp_file_write(const char *path, const void *bytes, size_t size, struct wp_error *error);

/* Says whether wp_file_write can be expected to succeed, and creates nothing. */
int wp_file_check_writable(const char *path, struct wp_error *error);

/* Writes every byte, or returns a negative errno. */
int wp_write_all(int fd, const void *bytes, size_t size);
