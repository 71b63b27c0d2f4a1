/* A quick hash for tables; not for secrets. Signal-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

#define WP_HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* Folds one word into a running hash. */
WP_INLINE uint64_t wp_hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * WP_HASH_MULTIPLIER;
    return hash ^ (hash >> 32);
}

WP_INLINE uint64_t wp_hash_bytes(uint64_t seed, const void *bytes, size_t size) {
    const unsigned char *at = bytes;
    uint64_t hash = wp_hash_word(seed, size), word;
    if (size >= 64) { /* a stack: four chains of multiplications run side by side */
        uint64_t lanes[4] = {hash, ~hash, hash + 1, hash - 1}, words[4];
        for (; size >= sizeof words; size -= sizeof words, at += sizeof words) {
#pragma GCC unroll 4
            for (size_t i = 0; i < 4; i++) {
                __builtin_memcpy(&words[i], at + i * sizeof word, sizeof word);
                lanes[i] = wp_hash_word(lanes[i], words[i]);
            }
        }
        hash = wp_hash_word(wp_hash_word(wp_hash_word(lanes[0], lanes[1]), lanes[2]), lanes[3]);
    }
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        __builtin_memcpy(&word, at, sizeof word);
        hash = wp_hash_word(hash, word);
    }
    for (word = 0; size--;)
        word = word << 8 | at[size];
    return wp_hash_word(wp_hash_word(hash, word), 0);
}
