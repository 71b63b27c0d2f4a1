#include "host/labels.h"

#include <errno.h>
#include <string.h>

#include "base/pages.h"

enum {
    TABLE_SIZE = 16 << 20,
    MAX_KEYS = 64,
    MAX_KEY_LENGTH = 63,
    MAX_VALUE_LENGTH = 255,
    KEY_SHIFT = 24, /* a handle is the key's number plus 1, over the pair's offset */
    PAIR_MASK = (1 << KEY_SHIFT) - 1,
};

struct key_facts {
    uint32_t number;
    _Atomic uint32_t values, other;
};

/* A pair's key in the trie is "key\0value\0", and its payload the key's number. */
struct table {
    _Atomic uint32_t used, key_count;
    struct wp_trie keys, pairs;
};

_Atomic uint32_t wp_label_limit = 1024;
static struct table *_Atomic shared_table;

static WP_NOINLINE struct table *create_table(void) {
    struct table *table = wp_pages_private(NULL, TABLE_SIZE), *none = NULL;
    if (!table)
        return NULL;
    table->used = sizeof *table;
    if (atomic_compare_exchange_strong(&shared_table, &none, table))
        return table;
    wp_pages_free(table, TABLE_SIZE);
    return none;
}

static bool is_reserved(const char *key) {
    static const char *const ours[] = {"",       "program",  "pid",      "thread", "tid",
                                       "lock",   "wait",     "state",    "ended",  "span_id",
                                       "waited", "trace_id", "timestamp"};
    for (size_t i = 0; i < WP_COUNT(ours); i++)
        if (!strcmp(key, ours[i]))
            return true;
    return !strncmp(key, "pprof::", strlen("pprof::"));
}

static wp_ref add_pair(struct table *table, const struct wp_key *pair, uint32_t number,
                       uint32_t end) {
    return wp_trie_add((struct wp_arena){(char *)table, &table->used, end}, &table->pairs, pair,
                       &number, sizeof number);
}

static WP_NOINLINE int admit(struct table *table, const struct wp_key *pair, wp_ref *ref) {
    /* Values stop short of the end, so that every key has room for itself and its [other]. */
    enum { RESERVE = MAX_KEYS * 512 };
    struct wp_key name = WP_KEY(pair->head, pair->head_size);
    wp_ref key = wp_trie_find((char *)table, &table->keys, &name);
    if (!key) {
        if (is_reserved(pair->head))
            return -EINVAL;
        struct key_facts fresh = {.number = table->key_count < MAX_KEYS ? table->key_count++ : ~0u};
        if (fresh.number >= MAX_KEYS ||
            !(key = wp_trie_add((struct wp_arena){(char *)table, &table->used, TABLE_SIZE},
                                &table->keys, &name, &fresh, sizeof fresh)))
            return -ENOSPC;
    }
    struct key_facts *facts = wp_entry_payload(table, key);
    bool is_empty = pair->tail_size == 1; /* as wick_label_clear passes; it takes no quota */
    if ((is_empty || facts->values < wp_label_limit) &&
        (*ref = add_pair(table, pair, facts->number, TABLE_SIZE - RESERVE))) {
        facts->values += !is_empty;
        return 0;
    }
    if (!facts->other)
        facts->other = add_pair(
            table, &(struct wp_key){name.head, "[other]", name.head_size, sizeof "[other]"},
            facts->number, TABLE_SIZE);
    *ref = facts->other;
    return *ref ? 0 : -ENOSPC;
}

int wp_label_intern(const char *key, const char *value, uint32_t *label) {
    struct table *table = shared_table ?: create_table();
    if (!table)
        return -ENOMEM;
    size_t key_length = strlen(key), value_length = strlen(value);
    if (key_length > MAX_KEY_LENGTH || value_length > MAX_VALUE_LENGTH)
        return -ENAMETOOLONG;
    struct wp_key pair = {key, value, (uint32_t)key_length + 1, (uint32_t)value_length + 1};
    wp_ref ref = wp_trie_find((char *)table, &table->pairs, &pair);
    int result = ref ? 0 : admit(table, &pair, &ref);
    if (!result) /* pprof has no empty labels, so an empty value is none */
        *label =
            (*(uint32_t *)wp_entry_payload(table, ref) + 1) << KEY_SHIFT | (value_length ? ref : 0);
    return result;
}

static uint32_t key_of(uint32_t label) {
    return label & ~(uint32_t)PAIR_MASK;
}

int wp_label_swap(struct wp_thread *thread, uint32_t label, uint32_t *previous) {
    _Atomic uint32_t *place = NULL;
    *previous = key_of(label);
    for (size_t i = 0; i < WP_THREAD_LABELS; i++) {
        uint32_t held = atomic_load_explicit(&thread->labels[i], memory_order_relaxed);
        if (key_of(held) == key_of(label)) {
            *previous = held;
            place = &thread->labels[i];
            break;
        }
        if (!held && !place)
            place = &thread->labels[i];
    }
    if (place)
        atomic_store_explicit(place, label & PAIR_MASK ? label : 0, memory_order_release);
    return place || !(label & PAIR_MASK) ? 0 : -ENOSPC;
}

wp_ref wp_labels_in_store(const struct wp_thread *thread, struct wp_store *store, char *space) {
    const struct table *table = shared_table;
    if (!table)
        return 0;
    /* Sorted by key, so that the order of setting them makes no difference. */
    uint32_t sorted[WP_THREAD_LABELS];
    size_t count = 0, size = 0;
    for (size_t i = 0; i < WP_THREAD_LABELS; i++) {
        uint32_t label = thread->labels[i];
        if (!label)
            continue;
        size_t at = count++;
        for (; at && sorted[at - 1] > label; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = label;
    }
    for (size_t i = 0; i < count; i++) {
        wp_ref pair = sorted[i] & PAIR_MASK;
        uint32_t pair_size = wp_entry_at(table, pair)->key_size;
        memcpy(space + size, wp_entry_key(table, pair), pair_size);
        size += pair_size;
    }
    return size ? wp_store_label_set(store, space, size) : 0;
}
