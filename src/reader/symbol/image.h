/* A file's bytes, held without a descriptor and read without the risk of SIGBUS. Ordinary code.
 *
 * A mapping keeps a deleted or replaced file within reach, but touching one whose file has shrunk
 * raises SIGBUS. So we never touch it: the kernel copies from it, and reports EFAULT instead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/buffer.h"

/* A zeroed image is absent. */
struct wp_image {
    char *bytes;
    size_t size;
    enum { WP_IMAGE_BORROWED, WP_IMAGE_MALLOC, WP_IMAGE_MAPPED } kind;
};

/* Opens a regular file, and nothing else: a FIFO would block, and opening a device can have
 * effects. `flags` are added to O_RDONLY. Returns a descriptor or a negative errno. */
int wp_open_regular(const char *path, int flags, struct stat *status);

/* Takes address space but no memory. `fd` stays the caller's. */
int wp_image_map(struct wp_image *image, int fd, uint64_t size);
void wp_image_free(struct wp_image *image);

/* Reads an image or a descriptor. It may hold descriptors of its own until it is closed. */
struct wp_image_reader {
    struct wp_image image;
    uint64_t size;
    int fd, pipe[2];
    struct wp_image_block *blocks;
};

void wp_image_reader_open(struct wp_image_reader *reader, const struct wp_image *image);
/* `fd` stays the caller's, and its position does not move. */
void wp_image_reader_open_fd(struct wp_image_reader *reader, int fd, uint64_t size);
void wp_image_reader_close(struct wp_image_reader *reader);

/* False unless all of the bytes are there. */
bool wp_image_read(struct wp_image_reader *reader, uint64_t offset, void *out, size_t size);

/* Appends the text at `offset`, without its NUL; false unless that comes within `most` bytes. */
bool wp_image_read_text(struct wp_image_reader *reader, uint64_t offset, uint64_t most,
                        struct wp_buffer *out);
