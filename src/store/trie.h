/* Interning without locks, in a region that only grows. Signal-safe, and re-entrant. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "store/layout.h"

/* The offsets from `start` to `end` are handed out in order. */
struct wp_arena {
    char *base;
    _Atomic uint32_t *used;
    uint32_t start, end;
};

/* A key is `head` then `tail`; equal keys must be split alike. */
struct wp_key {
    const void *head, *tail;
    uint32_t head_size, tail_size;
};

#define WP_KEY(bytes, size) ((struct wp_key){(bytes), NULL, (uint32_t)(size), 0})

/* The entry with this key, or 0. */
wp_ref wp_trie_find(const char *base, const struct wp_trie *trie, const struct wp_key *key);

/* Finds the entry or adds it, with a copy of `payload` or, if that is NULL, zeros. 0 when the arena
 * is full. Readers see an entry only once it is whole. */
wp_ref wp_trie_add(struct wp_arena arena, struct wp_trie *trie, const struct wp_key *key,
                   const void *payload, uint32_t payload_size);

WP_INLINE struct wp_entry *wp_entry_at(const void *base, wp_ref ref) {
    return (struct wp_entry *)((char *)base + ref);
}

WP_INLINE void *wp_entry_key(const void *base, wp_ref ref) {
    return wp_entry_at(base, ref) + 1;
}

WP_INLINE void *wp_entry_payload(const void *base, wp_ref ref) {
    return (char *)wp_entry_key(base, ref) + wp_round_to_8(wp_entry_at(base, ref)->key_size);
}
