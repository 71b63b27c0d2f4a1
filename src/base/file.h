/* Reading whole files, and writing to descriptors. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* Appends the file's bytes to `out`; -EFBIG when there are more than `limit`. */
int wp_file_read(const char *path, size_t limit, struct wp_buffer *out, struct wp_error *error);

/* The most nanoseconds that this process waits for somebody else, such as the reader of a pipe. At
 * first there is no limit. A change applies to waits that have begun. */
extern WP_HIDDEN _Atomic uint64_t wp_patience;

/* Writes every byte, or returns a negative errno. */
int wp_write_all(int fd, const void *bytes, size_t size);

/* Opens something that exists, to write at its end. Returns the descriptor or a negative errno. */
int wp_file_open_stream(const char *path, bool follows_link);
