/* The outer framing of a protobuf message. The codec frames a profile's fields itself and gives
 * protobuf-c one at a time, so that no profile is ever in memory as one tree. Ordinary code. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/buffer.h"

/* The field numbers of Profile that the codec treats apart. */
enum wp_field_number {
    WP_FIELD_SAMPLE = 2,
    WP_FIELD_MAPPING = 3,
    WP_FIELD_LOCATION = 4,
    WP_FIELD_FUNCTION = 5,
    WP_FIELD_STRING = 6,
    WP_FIELD_TIME = 9,
    WP_FIELD_LAST = 15, /* of pprof's own */
    WP_FIELD_ERRORS = 1900,
    WP_FIELD_LEVELS = 1901,
};

enum { WP_VARINT_MAX = 10 };

struct wp_field {
    uint64_t number;
    bool delimited;
    const uint8_t *bytes; /* the value, without its tag or length */
    size_t size;
};

/* Reads the field that starts at `at`. Returns 0, -ENODATA when it runs past `end`, or -EINVAL. */
int wp_wire_read(const uint8_t *at, const uint8_t *end, struct wp_field *field);

/* Appends a length-delimited field. */
void wp_wire_write(struct wp_buffer *out, enum wp_field_number number, const void *bytes,
                   size_t size);

/* Memory for protobuf-c that is released all at once. A zeroed one is empty. */
struct wp_wire_arena {
    struct wp_wire_block *block;
    size_t used;
    bool failed;
};

/* The message lasts until the next call with this arena. NULL when it is malformed, or when memory
 * ran out, which sets `failed`. */
void *wp_wire_unpack(struct wp_wire_arena *arena, const ProtobufCMessageDescriptor *type,
                     const void *bytes, size_t size);
void wp_wire_arena_free(struct wp_wire_arena *arena);
