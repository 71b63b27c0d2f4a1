/* Reads DWARF's encodings from a bounded range of memory. Signal-safe.
 * Past the end every read gives 0 and `failed` stays set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

struct wp_bytes {
    const uint8_t *at, *end;
    bool failed;
};

/* Returns the next `size` bytes and moves past them, or NULL. */
WP_INLINE const uint8_t *wp_bytes_take(struct wp_bytes *bytes, uint64_t size) {
    if (bytes->at > bytes->end || size > (uint64_t)(bytes->end - bytes->at)) {
        bytes->failed = true;
        bytes->at = bytes->end;
        return NULL;
    }
    bytes->at += size;
    return bytes->at - size;
}

/* `size` is 1, 2, 4 or 8. */
WP_INLINE uint64_t wp_bytes_unsigned(struct wp_bytes *bytes, size_t size) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a short copy fills the low end");
    const uint8_t *at = wp_bytes_take(bytes, size);
    uint64_t value = 0;
    if (at)
        __builtin_memcpy(&value, at, size);
    return value;
}

WP_INLINE int64_t wp_bytes_signed(struct wp_bytes *bytes, size_t size) {
    return (int64_t)(wp_bytes_unsigned(bytes, size) << (64 - 8 * size)) >> (64 - 8 * size);
}

WP_INLINE uint8_t wp_bytes_byte(struct wp_bytes *bytes) {
    return (uint8_t)wp_bytes_unsigned(bytes, 1);
}

static inline uint64_t wp_bytes_leb(struct wp_bytes *bytes, bool is_signed) {
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = wp_bytes_byte(bytes);
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? value | ~UINT64_C(0) << shift : value;
}

WP_INLINE uint64_t wp_bytes_uleb(struct wp_bytes *bytes) {
    return wp_bytes_leb(bytes, false);
}

WP_INLINE int64_t wp_bytes_sleb(struct wp_bytes *bytes) {
    return (int64_t)wp_bytes_leb(bytes, true);
}
