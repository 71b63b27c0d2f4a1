#include "host/labels.h"

#include <errno.h>
#include <string.h>

#include "base/hash.h"
#include "base/pages.h"

enum { MAX_KEYS = 64, KEY_SIZE = 64, SAVED_VALUES = 1 << 16, MOST_PROBES = 32 };

/* Entries are the keys, with their NULs. It outlives stores and crosses fork. */
static struct {
    _Atomic uint32_t used, count;
    struct wp_trie trie;
    _Alignas(8) char entries[2 * MAX_KEYS * (sizeof(struct wp_entry) + KEY_SIZE)];
} keys;

/* What an open scope has displaced. The scope holds the key's offset over the place of this, and
 * the ticket. It may be left in another thread, in any order, or never. */
struct saved_value {
    _Atomic uint32_t ticket; /* odd while it is taken */
    char text[WP_LABEL_VALUE_SIZE];
};

static struct saved_value *_Atomic saved_values;

static bool is_reserved(const char *key) {
    static const char *const ours[] = {"",          "program",       "pid",           "thread",
                                       "tid",       "lock",          "wait",          "state",
                                       "ended",     "span_id",       "waited",        "trace_id",
                                       "timestamp", "process_title", "process_input", "before_end",
                                       "holder",    "holder_tid",    "deadlock",      "heap_age"};
    for (size_t i = 0; i < WP_COUNT(ours); i++)
        if (!strcmp(key, ours[i]))
            return true;
    return !strncmp(key, "pprof::", strlen("pprof::")) ||
           !strncmp(key, "resident_", strlen("resident_"));
}

static WP_NOINLINE int add_key(const struct wp_key *name, wp_ref *key) {
    _Static_assert(sizeof keys < 1 << 16, "a scope has 16 bits for a key");
    if (is_reserved(name->head))
        return -EINVAL;
    struct wp_arena arena = {(char *)&keys, &keys.used, offsetof(__typeof__(keys), entries),
                             sizeof keys};
    if (keys.count >= MAX_KEYS || !(*key = wp_trie_add(arena, &keys.trie, name, NULL, 0)))
        return -ENOSPC;
    keys.count++;
    return 0;
}

/* The key's place among the thread's labels, or else an empty one, or else WP_THREAD_LABELS. */
static size_t place_for(const struct wp_thread *thread, wp_ref key) {
    size_t empty = WP_THREAD_LABELS;
    for (size_t i = 0; i < WP_THREAD_LABELS; i++) {
        wp_ref held = atomic_load_explicit(&thread->labels[i].key, memory_order_relaxed);
        if (held == key)
            return i;
        if (!held && empty == WP_THREAD_LABELS)
            empty = i;
    }
    return empty;
}

/* pprof has no empty labels, so an empty value is none. */
static void put(struct wp_thread *thread, size_t place, wp_ref key, const char *value,
                size_t length) {
    struct wp_thread_label *label = &thread->labels[place];
    uint32_t changes = atomic_load_explicit(&label->changes, memory_order_relaxed) | 1;
    atomic_store_explicit(&label->changes, changes, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&label->key, length ? key : 0, memory_order_relaxed);
    memcpy(thread->label_values[place], value, length);
    thread->label_values[place][length] = '\0';
    label->size = (uint32_t)length + 1;
    atomic_store_explicit(&label->changes, changes + 1, memory_order_release);
}

static WP_NOINLINE struct saved_value *create_saved_values(void) {
    struct saved_value *all = wp_pages_private(NULL, SAVED_VALUES * sizeof *all), *none = NULL;
    if (!all || atomic_compare_exchange_strong(&saved_values, &none, all))
        return all;
    wp_pages_free(all, SAVED_VALUES * sizeof *all);
    return none;
}

/* When nearly every place is taken, by scopes that were never left, one of those loses its own. */
static bool save(struct wp_thread *thread, size_t place, struct wick_label_scope *scope) {
    struct saved_value *all = saved_values ?: create_saved_values();
    for (uint32_t probe = 0; all; probe++) {
        uint64_t seed =
            (uint64_t)thread->index << 32 | (probe < 4 ? probe : ++thread->scopes_entered);
        uint32_t index = wp_hash_word(1, seed) % SAVED_VALUES, ticket = all[index].ticket;
        if (((ticket & 1) && probe < MOST_PROBES) ||
            !atomic_compare_exchange_strong(&all[index].ticket, &ticket, (ticket + 1) | 1))
            continue;
        memcpy(all[index].text, thread->label_values[place], thread->labels[place].size);
        scope->opaque[0] = index;
        scope->opaque[1] = (ticket + 1) | 1;
        return true;
    }
    return false;
}

int wp_label_set(struct wp_thread *thread, const char *name, const char *value,
                 struct wick_label_scope *scope) {
    size_t name_length = strlen(name), length = strlen(value);
    if (name_length >= KEY_SIZE || length >= WP_LABEL_VALUE_SIZE)
        return -ENAMETOOLONG;
    wp_ref key = wp_trie_find((char *)&keys, &keys.trie, &WP_KEY(name, name_length + 1));
    int result = key ? 0 : add_key(&WP_KEY(name, name_length + 1), &key);
    if (result)
        return result;
    size_t place = place_for(thread, key);
    if (place == WP_THREAD_LABELS)
        return length ? -ENOSPC : 0;
    if (scope && thread->labels[place].key && !save(thread, place, scope))
        return -ENOMEM;
    if (scope)
        scope->opaque[0] |= key << 16;
    put(thread, place, key, value, length);
    return 0;
}

void wp_label_restore(struct wp_thread *thread, struct wick_label_scope *scope) {
    char text[WP_LABEL_VALUE_SIZE];
    const char *value = "";
    wp_ref key = scope->opaque[0] >> 16;
    uint32_t ticket = scope->opaque[1];
    if (ticket) {
        struct saved_value *saved = &saved_values[scope->opaque[0] % SAVED_VALUES];
        size_t length = strnlen(saved->text, sizeof text - 1);
        memcpy(text, saved->text, length);
        text[length] = '\0';
        value =
            atomic_compare_exchange_strong(&saved->ticket, &ticket, ticket + 1) ? text : "[other]";
    }
    *scope = (struct wick_label_scope){{0}};
    size_t place = place_for(thread, key);
    if (place < WP_THREAD_LABELS)
        put(thread, place, key, value, strlen(value));
}

void wp_labels_clear(struct wp_thread *thread) {
    for (size_t i = 0; i < WP_THREAD_LABELS; i++)
        thread->labels[i].key = 0;
}

/* Each is its key's place in the table, and then its value. */
size_t wp_labels_pack(const struct wp_thread *thread, char *to) {
    size_t size = 0;
    for (size_t i = 0; i < WP_THREAD_LABELS; i++) {
        wp_ref key = thread->labels[i].key;
        if (key && to) {
            memcpy(to + size, &key, sizeof key);
            memcpy(to + size + sizeof key, thread->label_values[i], thread->labels[i].size);
        }
        size += key ? sizeof key + thread->labels[i].size : 0;
    }
    return size;
}

void wp_labels_unpack(struct wp_thread *thread, const char *from, size_t size) {
    wp_labels_clear(thread);
    for (size_t at = 0, place = 0; at < size; place++) {
        wp_ref key;
        memcpy(&key, from + at, sizeof key);
        size_t length = strlen(from + at + sizeof key);
        put(thread, place, key, from + at + sizeof key, length);
        at += sizeof key + length + 1;
    }
}

/* Appends "key\0value\0", unless the label is being changed. */
static char *copy_pair(const struct wp_thread *thread, size_t place, char *to) {
    const struct wp_thread_label *label = &thread->labels[place];
    uint32_t changes = label->changes;
    wp_ref key = label->key;
    if (!key || (changes & 1))
        return to;
    uint32_t key_size = wp_entry_at(&keys, key)->key_size, size = label->size;
    memcpy(to, wp_entry_key(&keys, key), key_size);
    /* Not memcpy, in which a sanitizer would see a race. */
    for (uint32_t i = 0; i < size; i++)
        to[key_size + i] = ((const volatile char *)thread->label_values[place])[i];
    atomic_thread_fence(memory_order_acquire);
    return label->changes == changes ? to + key_size + size : to;
}

wp_ref wp_labels_in_store(const struct wp_thread *thread, struct wp_writing *writing, char *space) {
    if (!atomic_load_explicit(&keys.used, memory_order_relaxed))
        return 0;
    /* Sorted by key, so that the order of setting them makes no difference. */
    uint32_t sorted[WP_THREAD_LABELS];
    size_t count = 0;
    for (uint32_t place = 0; place < WP_THREAD_LABELS; place++) {
        uint32_t rank = thread->labels[place].key * WP_THREAD_LABELS + place;
        size_t at = count++;
        for (; at && sorted[at - 1] > rank; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = rank;
    }
    char *end = space;
    for (size_t i = 0; i < count; i++)
        end = copy_pair(thread, sorted[i] % WP_THREAD_LABELS, end);
    return end > space ? wp_store_label(writing, WP_ENTRY_TEXT, space, (size_t)(end - space)) : 0;
}
