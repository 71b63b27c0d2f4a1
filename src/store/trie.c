#include "store/trie.h"

#include <string.h>

#include "base/hash.h"

struct search {
    _Atomic wp_ref *link; /* where the key is, or would go */
    uint64_t path;        /* the hash bits that are left */
    uint32_t hash;
};

WP_INLINE struct search begin(const struct wp_trie *trie, const struct wp_key *key) {
    uint64_t hash = wp_hash_bytes(0, key->head, key->head_size);
    if (key->tail_size)
        hash = wp_hash_bytes(hash, key->tail, key->tail_size);
    return (struct search){(_Atomic wp_ref *)&trie->roots[hash % WP_TRIE_ROOTS],
                           hash / WP_TRIE_ROOTS, (uint32_t)(hash >> 32)};
}

/* Not memcmp: most keys are a few words, and a sanitizer in the host would take its calls for
 * races, since it cannot see the atomic link that orders them. */
WP_INLINE bool same(const char *a, const char *b, size_t size) {
    uint64_t differences = 0, left, right;
    for (; size >= sizeof left; size -= sizeof left) {
        __builtin_memcpy(&left, a + size - sizeof left, sizeof left);
        __builtin_memcpy(&right, b + size - sizeof left, sizeof left);
        differences |= left ^ right;
    }
    while (size--)
        differences |= (uint8_t)(a[size] ^ b[size]);
    return !differences;
}

WP_INLINE bool matches(const struct wp_entry *entry, const struct wp_key *key) {
    const char *bytes = (const char *)(entry + 1);
    return entry->key_size == key->head_size + key->tail_size &&
           same(bytes, key->head, key->head_size) &&
           same(bytes + key->head_size, key->tail, key->tail_size);
}

/* Follows the path to the key's entry, or to an empty link and returns 0. */
WP_INLINE wp_ref descend(const char *base, struct search *search, const struct wp_key *key) {
    for (wp_ref ref; (ref = atomic_load_explicit(search->link, memory_order_acquire));) {
        struct wp_entry *entry = wp_entry_at(base, ref);
        if (entry->hash == search->hash && matches(entry, key))
            return ref;
        search->link = &entry->children[search->path % 4];
        search->path /= 4;
    }
    return 0;
}

wp_ref wp_trie_find(const char *base, const struct wp_trie *trie, const struct wp_key *key) {
    struct search search = begin(trie, key);
    return descend(base, &search, key);
}

static wp_ref allocate(struct wp_arena arena, uint32_t size) {
    uint32_t used = atomic_load_explicit(arena.used, memory_order_relaxed);
    do {
        if ((uint64_t)arena.start + used + size > arena.end)
            return 0;
    } while (!atomic_compare_exchange_weak(arena.used, &used, used + size));
    return arena.start + used;
}

wp_ref wp_trie_add(struct wp_arena arena, struct wp_trie *trie, const struct wp_key *key,
                   const void *payload, uint32_t payload_size) {
    struct search search = begin(trie, key);
    wp_ref found = descend(arena.base, &search, key);
    if (found)
        return found;

    uint32_t key_size = key->head_size + key->tail_size;
    wp_ref fresh = allocate(arena, sizeof(struct wp_entry) + wp_round_to_8(key_size) +
                                       wp_round_to_8(payload_size));
    if (!fresh)
        return 0;
    struct wp_entry *entry = wp_entry_at(arena.base, fresh);
    entry->hash = search.hash;
    entry->key_size = key_size;
    memcpy(entry + 1, key->head, key->head_size);
    if (key->tail_size)
        memcpy((char *)(entry + 1) + key->head_size, key->tail, key->tail_size);
    if (payload)
        memcpy(wp_entry_payload(arena.base, fresh), payload, payload_size);

    /* Losing a race to the same key wastes the entry, which is rare enough to allow. */
    for (;;) {
        wp_ref empty = 0;
        if (atomic_compare_exchange_strong(search.link, &empty, fresh))
            return fresh;
        if ((found = descend(arena.base, &search, key)))
            return found;
    }
}
