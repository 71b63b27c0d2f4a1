#include "reader/symbol/image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* Small reads come in clusters (names, a binary search), so they go through a few blocks. */
enum { BLOCK_SIZE = 4096, BLOCK_COUNT = 16, PIPE_CHUNK = 65536 };

struct wp_image_block {
    uint64_t end; /* of its bytes in the image; 0 while it is empty */
    char bytes[BLOCK_SIZE];
};

int wp_open_regular(const char *path, int flags, struct stat *status) {
    if (stat(path, status))
        return -errno;
    if (!S_ISREG(status->st_mode))
        return -ENOEXEC;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | flags);
    if (fd < 0)
        return -errno;
    if (fstat(fd, status) || !S_ISREG(status->st_mode)) {
        close(fd);
        return -ENOEXEC;
    }
    return fd;
}

int wp_image_map(struct wp_image *image, int fd, uint64_t size) {
    if (size != (size_t)size)
        return -EFBIG;
    /* Without access, not even mlockall reads it in. */
    char *bytes = mmap(NULL, size, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    *image = (struct wp_image){bytes, size, WP_IMAGE_MAPPED};
    return 0;
}

void wp_image_free(struct wp_image *image) {
    if (image->kind == WP_IMAGE_MAPPED)
        munmap(image->bytes, image->size);
    else if (image->kind == WP_IMAGE_MALLOC)
        free(image->bytes);
    *image = (struct wp_image){0};
}

void wp_image_reader_open_fd(struct wp_image_reader *reader, int fd, uint64_t size) {
    *reader = (struct wp_image_reader){.size = size, .fd = fd, .pipe = {-1, -1}};
}

void wp_image_reader_open(struct wp_image_reader *reader, const struct wp_image *image) {
    wp_image_reader_open_fd(reader, -1, image->size);
    reader->image = *image;
    if (image->kind != WP_IMAGE_MAPPED)
        return;
    munlock(image->bytes, image->size);
    mprotect(image->bytes, image->size, PROT_READ);
    if (pipe2(reader->pipe, O_CLOEXEC | O_NONBLOCK))
        reader->pipe[0] = reader->pipe[1] = -1;
}

void wp_image_reader_close(struct wp_image_reader *reader) {
    if (reader->image.kind == WP_IMAGE_MAPPED) {
        madvise(reader->image.bytes, reader->image.size, MADV_DONTNEED);
        mprotect(reader->image.bytes, reader->image.size, PROT_NONE);
        if (reader->pipe[0] >= 0) {
            close(reader->pipe[0]);
            close(reader->pipe[1]);
        }
    }
    free(reader->blocks);
    *reader = (struct wp_image_reader){0};
}

/* Returns how many bytes it copied, as read does. */
static ssize_t copy_some(struct wp_image_reader *reader, uint64_t offset, char *out, size_t size) {
    if (reader->fd >= 0)
        return pread(reader->fd, out, size, (off_t)offset);
    char *from = reader->image.bytes + offset;
    /* Sandboxes forbid process_vm_readv, so it serves only when we are out of descriptors. */
    if (reader->pipe[0] < 0)
        return process_vm_readv(getpid(), &(struct iovec){out, size}, 1,
                                &(struct iovec){from, size}, 1, 0);
    ssize_t written = write(reader->pipe[1], from, WP_MIN(size, (size_t)PIPE_CHUNK));
    return written > 0 ? read(reader->pipe[0], out, (size_t)written) : written;
}

static bool copy(struct wp_image_reader *reader, uint64_t offset, char *out, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t copied = copy_some(reader, offset + done, out + done, size - done);
        if (copied > 0)
            done += (size_t)copied;
        else if (copied == 0 || errno != EINTR)
            return false;
    }
    /* Keep the host's resident size flat however large the table. */
    if (size > BLOCK_SIZE && reader->image.kind == WP_IMAGE_MAPPED) {
        size_t slack = offset % (size_t)getpagesize();
        madvise(reader->image.bytes + offset - slack, size + slack, MADV_DONTNEED);
    }
    return true;
}

static bool in_memory(const struct wp_image_reader *reader) {
    return reader->fd < 0 && reader->image.kind != WP_IMAGE_MAPPED;
}

/* The bytes from `offset`, which is inside the image, to the end of their block; or NULL. */
static const char *peek(struct wp_image_reader *reader, uint64_t offset, size_t *size) {
    uint64_t start = offset - offset % BLOCK_SIZE, end = WP_MIN(start + BLOCK_SIZE, reader->size);
    *size = end - offset;
    if (in_memory(reader))
        return reader->image.bytes + offset;
    if (!reader->blocks && !(reader->blocks = calloc(BLOCK_COUNT, sizeof *reader->blocks)))
        return NULL;
    struct wp_image_block *block = &reader->blocks[start / BLOCK_SIZE % BLOCK_COUNT];
    if (block->end != end)
        block->end = copy(reader, start, block->bytes, end - start) ? end : 0;
    return block->end ? block->bytes + (offset - start) : NULL;
}

bool wp_image_read(struct wp_image_reader *reader, uint64_t offset, void *out, size_t size) {
    if (offset > reader->size || size > reader->size - offset)
        return false;
    if (!size)
        return true;
    const char *bytes = NULL;
    size_t available;
    if (in_memory(reader))
        bytes = reader->image.bytes + offset;
    else if (reader->fd < 0 && offset % BLOCK_SIZE + size <= BLOCK_SIZE)
        bytes = peek(reader, offset, &available);
    if (!bytes)
        return copy(reader, offset, out, size);
    memcpy(out, bytes, size);
    return true;
}

bool wp_image_read_text(struct wp_image_reader *reader, uint64_t offset, uint64_t most,
                        struct wp_buffer *out) {
    size_t size_before = out->size, size;
    for (; most && offset < reader->size; offset += size, most -= size) {
        const char *bytes = peek(reader, offset, &size);
        if (!bytes) {
            out->failed |= !reader->blocks;
            break;
        }
        size = WP_MIN(size, most);
        size_t length = strnlen(bytes, size);
        wp_buffer_append(out, bytes, length);
        if (length < size)
            return !out->failed && out->data;
    }
    if (out->data)
        out->data[out->size = size_before] = '\0';
    return false;
}
