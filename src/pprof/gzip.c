#include "pprof/gzip.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#include "pprof/limits.h"

enum { CHUNK = 256 << 10, GZIP_WINDOW_BITS = MAX_WBITS + 16, MEMORY_LEVEL = 8 };

bool wp_is_gzip(const void *bytes, size_t size) {
    const unsigned char *start = bytes;
    return size >= 2 && start[0] == 0x1f && start[1] == 0x8b;
}

/* Gives zlib up to CHUNK bytes of input and of room. */
static int step(z_stream *stream, const Bytef *end, int (*run)(z_streamp, int), int last_flush,
                struct wp_buffer *out) {
    size_t left = (size_t)(end - stream->next_in);
    stream->avail_in = (uInt)WP_MIN(left, (size_t)CHUNK);
    stream->avail_out = CHUNK;
    stream->next_out = (Bytef *)wp_buffer_reserve(out, CHUNK);
    if (!stream->next_out)
        return Z_MEM_ERROR;
    int status = run(stream, left <= CHUNK ? last_flush : Z_NO_FLUSH);
    wp_buffer_commit(out, CHUNK - stream->avail_out);
    return status;
}

int wp_gzip(const void *bytes, size_t size, struct wp_buffer *out) {
    z_stream stream = {.next_in = bytes};
    /* The lowest level: a dump's time matters more than its last tenth of size. */
    int status = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    while (status == Z_OK)
        status = step(&stream, (const Bytef *)bytes + size, deflate, Z_FINISH, out);
    deflateEnd(&stream);
    return status == Z_STREAM_END ? 0 : -ENOMEM;
}

static int inflate_members(z_stream *stream, size_t size, struct wp_buffer *out,
                           struct wp_error *error) {
    const Bytef *start = stream->next_in, *end = start + size;
    for (size_t before = out->size;;) {
        int status = step(stream, end, inflate, Z_NO_FLUSH, out);
        size_t used = (size_t)(stream->next_in - start), made = out->size - before;
        if (made > WP_MAX_INPUT_BYTES)
            return wp_fail(error, EFBIG, "byte %zu: the gzip data expands past the limit of %d MiB",
                           used, WP_MAX_INPUT_BYTES >> 20);
        if (made > WP_FREE_EXPANSION_BYTES && made / WP_MAX_EXPANSION > used)
            return wp_fail(error, EFBIG,
                           "byte %zu: the gzip data expands more than %d times, as a decompression "
                           "bomb does; if you trust it, decompress it first",
                           used, WP_MAX_EXPANSION);
        if (status == Z_OK)
            continue;
        if (status == Z_MEM_ERROR)
            return wp_fail(error, ENOMEM, "out of memory");
        if (status == Z_BUF_ERROR)
            return wp_fail(error, EINVAL, "byte %zu: the gzip data is truncated", used);
        if (status != Z_STREAM_END)
            return wp_fail(error, EINVAL, "byte %zu: the gzip data is damaged: %s", used,
                           stream->msg ? stream->msg : "unknown cause");
        if (used == size)
            return 0;
        if (!wp_is_gzip(stream->next_in, size - used))
            return wp_fail(error, EINVAL, "byte %zu: other data follows the gzip data", used);
        inflateReset(stream);
    }
}

int wp_gunzip(const void *bytes, size_t size, struct wp_buffer *out, struct wp_error *error) {
    z_stream stream = {.next_in = bytes};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return wp_fail(error, ENOMEM, "out of memory");
    int result = inflate_members(&stream, size, out, error);
    inflateEnd(&stream);
    return result;
}
