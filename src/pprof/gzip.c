#include "pprof/gzip.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#include "pprof/limits.h"

enum { CHUNK = 256 << 10, GZIP_WINDOW_BITS = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
enum { FLAGS_AT = 3, HAS_EXTRA = 4, EXTRA_AT = 12, UNIX = 3 }; /* RFC 1952 */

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

int wp_gzip_with_extra(const void *bytes, size_t size, uint8_t *extra, size_t extra_size,
                       struct wp_buffer *out) {
    gz_header header = {.os = UNIX, .extra = extra, .extra_len = (uInt)extra_size};
    z_stream stream = {.next_in = bytes};
    /* The lowest level: a dump's time matters more than its last tenth of size. */
    int status = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    if (status == Z_OK && extra)
        status = deflateSetHeader(&stream, &header);
    while (status == Z_OK)
        status = step(&stream, (const Bytef *)bytes + size, deflate, Z_FINISH, out);
    deflateEnd(&stream);
    return status == Z_STREAM_END ? 0 : -ENOMEM;
}

int wp_gzip(const void *bytes, size_t size, struct wp_buffer *out) {
    return wp_gzip_with_extra(bytes, size, NULL, 0, out);
}

const uint8_t *wp_gzip_extra(const void *bytes, size_t size, size_t least) {
    const uint8_t *header = bytes;
    if (size < EXTRA_AT + least || !wp_is_gzip(bytes, size) || !(header[FLAGS_AT] & HAS_EXTRA))
        return NULL;
    size_t length = header[EXTRA_AT - 2] | (size_t)header[EXTRA_AT - 1] << 8;
    return length >= least ? header + EXTRA_AT : NULL;
}

size_t wp_gunzip_start(const void *bytes, size_t size, void *start, size_t room) {
    z_stream stream = {
        .next_in = bytes, .avail_in = (uInt)size, .next_out = start, .avail_out = (uInt)room};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return 0;
    inflate(&stream, Z_SYNC_FLUSH);
    inflateEnd(&stream);
    return room - stream.avail_out;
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
