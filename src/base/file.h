/* Reading whole files, and writing to descriptors. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

/* Appends the file's bytes to `out`; -EFBIG when there are more than `limit`. */
int wp_file_read(const char *path, size_t limit, struct wp_buffer *out, struct wp_error *error);

/* Writes every byte, or returns a negative errno. */
int wp_write_all(int fd, const void *bytes, size_t size);

/* Opens something that exists, to write at its end. Returns the descriptor or a negative errno. */
int wp_file_open_stream(const char *path, bool follows_link);
