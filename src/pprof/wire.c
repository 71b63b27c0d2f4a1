#include "pprof/wire.h"

#include <errno.h>
#include <stdlib.h>

enum { FIRST_BLOCK = 16384 };

struct wp_wire_block {
    struct wp_wire_block *older;
    size_t size;
    max_align_t bytes[];
};

static int read_varint(const uint8_t **at, const uint8_t *end, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (*at == end)
            return -ENODATA;
        uint8_t byte = *(*at)++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return 0;
    }
    return -EINVAL;
}

int wp_wire_read(const uint8_t *at, const uint8_t *end, struct wp_field *field) {
    uint64_t tag, size = 0;
    int result = read_varint(&at, end, &tag);
    if (result)
        return result;
    field->number = tag >> 3;
    field->delimited = false;
    const uint8_t *after = at;
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        result = read_varint(&after, end, &size);
        size = (uint64_t)(after - at);
        break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        result = read_varint(&at, end, &size);
        field->delimited = true;
        break;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        size = 8;
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        size = 4;
        break;
    default:
        return -EINVAL;
    }
    field->bytes = at;
    field->size = (size_t)size;
    if (!field->number)
        return -EINVAL;
    return result ? result : size > (uint64_t)(end - at) ? -ENODATA : 0;
}

void wp_wire_write(struct wp_buffer *out, enum wp_field_number number, const void *bytes,
                   size_t size) {
    uint8_t head[1 + WP_VARINT_MAX] = {number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED};
    size_t length = 1, rest = size;
    for (; rest >= 0x80; rest >>= 7)
        head[length++] = (uint8_t)(rest | 0x80);
    head[length++] = (uint8_t)rest;
    wp_buffer_append(out, head, length);
    wp_buffer_append(out, bytes, size);
}

static void *allocate(void *context, size_t size) {
    struct wp_wire_arena *arena = context;
    size = (size + _Alignof(max_align_t) - 1) & -_Alignof(max_align_t);
    if (!arena->block || arena->block->size - arena->used < size) {
        size_t room = WP_MAX(size, arena->block ? arena->block->size * 2 : FIRST_BLOCK);
        struct wp_wire_block *block = malloc(sizeof *block + room);
        if (!block) {
            arena->failed = true;
            return NULL;
        }
        block->older = arena->block;
        block->size = room;
        arena->block = block;
        arena->used = 0;
    }
    arena->used += size;
    return (char *)arena->block->bytes + arena->used - size;
}

static void keep(void *context, void *memory) {
    (void)context;
    (void)memory;
}

static void free_blocks(struct wp_wire_block **newest) {
    for (struct wp_wire_block *block; (block = *newest); free(block))
        *newest = block->older;
}

void *wp_wire_unpack(struct wp_wire_arena *arena, const ProtobufCMessageDescriptor *type,
                     const void *bytes, size_t size) {
    if (arena->block)
        free_blocks(&arena->block->older);
    arena->used = 0;
    ProtobufCAllocator allocator = {allocate, keep, arena};
    return protobuf_c_message_unpack(type, &allocator, size, bytes);
}

void wp_wire_arena_free(struct wp_wire_arena *arena) {
    free_blocks(&arena->block);
}
