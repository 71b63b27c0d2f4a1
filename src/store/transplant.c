#include "store/transplant.h"

#include <string.h>

#include "base/hash.h"

/* Whether what has been read so far was the counter's own. */
static bool is_still_there(const struct wp_transplant *t) {
    atomic_thread_fence(memory_order_acquire);
    return wp_generation_of(t->from.store->segments[wp_handle_segment(t->counter)].state) ==
           wp_handle_generation(t->counter);
}

/* Returns the size of the entry's key, or 0. */
static uint32_t read_key(const struct wp_transplant *t, wp_ref ref, void *key, size_t most) {
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&t->from, ref, 1, 0, &entry) || entry.key_size > most)
        return 0;
    memcpy(key, entry.key, entry.key_size);
    return is_still_there(t) ? entry.key_size : 0;
}

static wp_ref copy_entry(struct wp_transplant *t, enum wp_entry_kind kind, wp_ref ref) {
    uint32_t size = ref > WP_REF_OTHER ? read_key(t, ref, t->text, sizeof t->text) : 0;
    return size ? wp_store_add(&t->to, kind, &WP_KEY(t->text, size), NULL, 0)
                : WP_MIN(ref, (wp_ref)WP_REF_OTHER);
}

static wp_ref add_module(struct wp_transplant *t, wp_ref ref) {
    const uint32_t head = sizeof(struct wp_module_key);
    struct wp_snapshot_entry entry;
    struct wp_module_place place;
    if (!wp_snapshot_entry(&t->from, ref, head, sizeof place, &entry))
        return 0;
    memcpy(&place, entry.payload, sizeof place);
    place.real_path = copy_entry(t, WP_ENTRY_TEXT, place.real_path);
    place.directory = copy_entry(t, WP_ENTRY_TEXT, place.directory);
    uint32_t size = read_key(t, ref, t->text, sizeof t->text);
    if (size < head)
        return 0;
    struct wp_key key = {t->text, t->text + head, head, size - head};
    return wp_store_find(&t->to, WP_ENTRY_MODULE, &key)
               ?: wp_store_add(&t->to, WP_ENTRY_MODULE, &key, &place, sizeof place);
}

static wp_frame copy_frame(struct wp_transplant *t, wp_frame frame) {
    wp_ref module = wp_frame_module(frame);
    if (!module)
        return frame;
    __auto_type known = &t->modules[wp_hash_word(0, module) % WP_COUNT(t->modules)];
    wp_handle from = wp_handle_of(wp_handle_generation(t->counter), 0, 0, module);
    if (known->from != from || !wp_handle_ref(known->to) ||
        wp_handle_generation(known->to) != t->to.generation) {
        known->from = from;
        known->to = wp_handle_of(t->to.generation, 0, 0, add_module(t, module));
    }
    module = wp_handle_ref(known->to);
    return module ? wp_frame_in_module(module, wp_frame_address(frame)) : WP_MARK_UNKNOWN;
}

/* 0 if it is gone, or the child's segment is full. */
static wp_ref copy_counter(struct wp_transplant *t) {
    struct wp_counter_key key;
    if (read_key(t, wp_handle_ref(t->counter), &key, sizeof key) != sizeof key)
        return 0;
    size_t depth = read_key(t, key.stack, t->frames, sizeof t->frames) / sizeof *t->frames;
    for (size_t i = 0; i < depth; i++)
        t->frames[i] = copy_frame(t, t->frames[i]);
    key = (struct wp_counter_key){.stack = wp_store_stack(&t->to, t->frames, depth),
                                  .thread = copy_entry(t, WP_ENTRY_THREAD, key.thread),
                                  .labels = copy_entry(t, WP_ENTRY_TEXT, key.labels),
                                  .group = key.group,
                                  .is_inherited = true};
    return t->to.is_full || !is_still_there(t)
               ? 0
               : wp_store_add(&t->to, WP_ENTRY_COUNTER, &WP_KEY(&key, sizeof key), NULL,
                              sizeof(struct wp_counter));
}

void wp_transplant_begin(struct wp_transplant *t, const struct wp_store *from,
                         struct wp_store *to) {
    t->from = (struct wp_snapshot){from, from->extents};
    t->to.store = to;
}

wp_handle wp_transplant_counter(struct wp_transplant *t, wp_handle counter) {
    __auto_type known = &t->counters[wp_hash_word(0, counter) % WP_COUNT(t->counters)];
    if (known->from == counter)
        return known->to;
    struct wp_store *store = t->to.store;
    uint32_t group = wp_handle_group(counter);
    wp_ref ref;
    t->counter = known->from = counter;
    wp_store_begin(&t->to, store);
    do
        ref = copy_counter(t);
    while (wp_store_again(&t->to));
    return known->to = ref ? wp_handle_of(t->to.generation, t->to.segment, group, ref)
                           : store->overflow[group];
}
