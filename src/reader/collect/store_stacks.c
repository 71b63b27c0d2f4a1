#include "reader/collect/store_stacks.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/frame.h"
#include "pprof/vocabulary.h"
#include "reader/collect/store_modules.h"

enum { MAX_FRAMES = 1025, MAX_LABELS = 24, FRAME_CACHE_BITS = 12 };

struct wp_frame_cache {
    wp_frame frames[1 << FRAME_CACHE_BITS];
    uint32_t locations[1 << FRAME_CACHE_BITS];
};

uint32_t wp_marker_location(struct wp_profile *all, enum wp_marker_frame marker) {
    static const char *const names[WP_MARK_COUNT] = {
        [WP_MARK_UNKNOWN] = WP_FRAME_UNKNOWN,   [WP_MARK_TRUNCATED] = WP_FRAME_TRUNCATED,
        [WP_MARK_OVERFLOW] = WP_FRAME_OVERFLOW, [WP_MARK_NO_CORE] = WP_FRAME_NO_CORE,
        [WP_MARK_EARLY] = WP_FRAME_EARLY,       [WP_MARK_UNKNOWN_HOLDER] = WP_FRAME_UNKNOWN_HOLDER,
    };
    return wp_profile_add_named_location(all, names[marker], strlen(names[marker]));
}

uint32_t wp_generated_location(struct wp_store_reader *reader, uint64_t address) {
    struct wp_profile *all = reader->totals->all;
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)reader->pid);
    struct wp_mapping generated = {.limit = INT64_MAX, .file = wp_profile_add_string(all, path)};
    return wp_profile_add_location(all, wp_profile_add_mapping(all, &generated), address, NULL, 0);
}

static uint32_t new_location(struct wp_store_reader *reader, wp_frame frame) {
    struct wp_profile *all = reader->totals->all;
    if (frame < WP_MARK_COUNT)
        return wp_marker_location(all, (enum wp_marker_frame)frame);
    if (wp_frame_module(frame)) {
        const struct wp_read_module *module = wp_store_modules_get(reader, wp_frame_module(frame));
        return module ? wp_profile_add_location(all, module->mapping,
                                                wp_frame_address(frame) + module->shift, NULL, 0)
                      : wp_marker_location(all, WP_MARK_UNKNOWN);
    }
    return wp_generated_location(reader, frame);
}

static size_t translate_stack(struct wp_store_reader *reader, wp_ref stack, uint32_t *locations) {
    struct wp_snapshot_entry entry;
    if (!reader->frame_cache)
        reader->frame_cache = calloc(1, sizeof *reader->frame_cache);
    struct wp_frame_cache *cache = reader->frame_cache;
    if (!cache || !wp_snapshot_entry(&reader->snapshot, stack, sizeof(wp_frame), 0, &entry)) {
        reader->totals->all->failed |= !cache;
        locations[0] = wp_marker_location(reader->totals->all, WP_MARK_UNKNOWN);
        return 1;
    }
    size_t depth = WP_MIN(entry.key_size / sizeof(wp_frame), (size_t)MAX_FRAMES);
    for (size_t i = 0; i < depth; i++) {
        wp_frame frame = ((const volatile wp_frame *)entry.key)[i];
        size_t slot = frame * WP_HASH_MULTIPLIER >> (64 - FRAME_CACHE_BITS);
        if (cache->frames[slot] != frame || !cache->locations[slot]) {
            cache->frames[slot] = frame;
            cache->locations[slot] = new_location(reader, frame);
        }
        locations[i] = cache->locations[slot];
    }
    return depth;
}

struct labels {
    struct wp_profile *all;
    struct wp_label items[MAX_LABELS];
    size_t count;
};

static void add_label(struct labels *labels, const char *key, uint32_t text) {
    if (text && labels->count < MAX_LABELS)
        labels->items[labels->count++] =
            (struct wp_label){.key = wp_profile_add_string(labels->all, key), .text = text};
}

static void add_text(struct labels *labels, const char *key, const char *text) {
    add_label(labels, key, wp_profile_add_string(labels->all, text));
}

static void add_id(struct labels *labels, const char *key, int32_t id) {
    char text[16], *at = text + sizeof text;
    *--at = '\0';
    for (int32_t rest = id; rest > 0; rest /= 10)
        *--at = (char)('0' + rest % 10);
    add_text(labels, key, id > 0 ? at : WP_OTHER);
}

static void add_thread_key(struct labels *labels, const struct wp_thread_key *thread) {
    add_label(labels, WP_LABEL_THREAD,
              wp_profile_add_bytes(labels->all, thread->name, sizeof thread->name));
    add_id(labels, WP_LABEL_TID, thread->tid);
}

static void add_thread(struct wp_store_reader *reader, struct labels *labels, wp_ref ref) {
    struct wp_thread_key thread = {0, WP_OTHER};
    struct wp_snapshot_entry entry;
    if (wp_snapshot_entry(&reader->snapshot, ref, sizeof thread, 0, &entry))
        memcpy(&thread, entry.key, sizeof thread);
    add_thread_key(labels, &thread);
}

uint32_t wp_lock_name(struct wp_totals *totals, uint32_t mapping, uint64_t address,
                      uint64_t shift) {
    struct wp_profile *all = totals->all;
    const struct wp_mapping *file = &all->mappings.items[mapping];
    struct wp_buffer name = {0};
    if (!mapping ||
        !wp_symbolizer_name_data(totals->symbolizer, wp_profile_string(all, file->file),
                                 wp_profile_string(all, file->build_id), address, &name))
        wp_buffer_printf(&name, "0x%" PRIx64, address + shift);
    uint32_t text = wp_profile_add_string(all, name.size ? name.data : WP_OTHER);
    wp_buffer_free(&name);
    return text;
}

static uint32_t name_lock(struct wp_store_reader *reader, wp_ref ref) {
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&reader->snapshot, ref, sizeof(wp_frame), 0, &entry))
        return wp_profile_add_string(reader->totals->all, WP_OTHER);
    wp_frame lock = *(const volatile wp_frame *)entry.key;
    const struct wp_read_module *module = wp_store_modules_get(reader, wp_frame_module(lock));
    return wp_lock_name(reader->totals, module ? module->mapping : 0, wp_frame_address(lock),
                        module ? module->shift : 0);
}

static void add_lock(struct wp_store_reader *reader, struct labels *labels, wp_ref ref) {
    uint32_t name = wp_id_map_find(&reader->lock_names, ref);
    if (!name && (name = name_lock(reader, ref)))
        labels->all->failed |= !wp_id_map_add(&reader->lock_names, ref, name);
    add_label(labels, WP_LABEL_LOCK, name);
}

static void add_user_labels(struct wp_store_reader *reader, struct labels *labels, wp_ref ref) {
    char pairs[4096 + 2] = "";
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&reader->snapshot, ref, 1, 0, &entry)) {
        add_text(labels, "labels", WP_OTHER);
        return;
    }
    size_t size = WP_MIN(entry.key_size, sizeof pairs - 2);
    memcpy(pairs, entry.key, size);
    for (const char *key = pairs; key < pairs + size && *key;) {
        const char *value = key + strlen(key) + 1;
        add_text(labels, key, value);
        key = value + strlen(value) + 1;
    }
}

static const char *input_of(struct wp_store_reader *reader) {
    char command[4096];
    struct wp_snapshot_entry entry;
    if (!reader->sought_input &&
        wp_snapshot_entry(&reader->snapshot, reader->snapshot.store->command, 1, 0, &entry)) {
        size_t size = WP_MIN(entry.key_size, sizeof command);
        wp_role_from_command(memcpy(command, entry.key, size), size, reader->pid, reader->input);
    }
    reader->sought_input = true;
    return reader->input;
}

static void add_process(struct wp_store_reader *reader, struct labels *labels) {
    add_text(labels, WP_LABEL_PROGRAM, reader->program);
    add_id(labels, WP_LABEL_PID, reader->pid);
    add_text(labels, WP_LABEL_TITLE, reader->title);
    add_text(labels, WP_LABEL_INPUT, input_of(reader));
}

static bool find_sample(const struct labels *labels, const uint32_t *locations, size_t depth,
                        uint32_t *sample) {
    struct wp_profile *all = labels->all;
    const int64_t *values =
        wp_profile_add_sample(all, locations, depth, labels->items, labels->count);
    if (values)
        *sample = wp_sample_of_value(all, values);
    return values;
}

bool wp_store_stacks_named(struct wp_totals *totals, struct wp_store_reader *reader,
                           const struct wp_thread_key *thread, const char *frame,
                           uint32_t *sample) {
    struct labels labels = {.all = totals->all};
    if (reader)
        add_process(reader, &labels);
    if (thread)
        add_thread_key(&labels, thread);
    uint32_t location = wp_profile_add_named_location(totals->all, frame, strlen(frame));
    return find_sample(&labels, &location, 1, sample);
}

static void add_doing(struct labels *labels, enum wp_wait_kind wait, enum wp_run_state state) {
    static const char *const waits[WP_WAIT_KINDS] = {
        "", "mutex", "rwlock", "cond", "semaphore", "barrier", "join", "futex", "once", WP_UNTIMED};
    static const char *const states[WP_STATES] = {"", WP_RUNNING_TEXT, WP_SLEEPING_TEXT,
                                                  WP_RUNNABLE_TEXT};
    add_text(labels, WP_LABEL_WAIT, waits[wait % WP_WAIT_KINDS]);
    add_text(labels, WP_LABEL_STATE, states[state % WP_STATES]);
}

bool wp_store_stacks_sighting(struct wp_store_reader *reader, const struct wp_sighted *seen,
                              uint32_t *sample) {
    struct labels labels = {.all = reader->totals->all};
    add_process(reader, &labels);
    add_thread_key(&labels, &seen->thread);
    add_label(&labels, WP_LABEL_LOCK, seen->lock);
    add_doing(&labels, seen->wait, seen->state);
    return find_sample(&labels, seen->locations, seen->depth, sample);
}

bool wp_store_stacks_counter(struct wp_store_reader *reader, const struct wp_counter_key *key,
                             uint32_t *sample) {
    struct wp_profile *all = reader->totals->all;
    struct labels labels = {.all = all};
    add_process(reader, &labels);
    if (key->thread)
        add_thread(reader, &labels, key->thread);
    if (key->lock)
        add_lock(reader, &labels, key->lock);
    add_doing(&labels, key->wait, key->state);
    if (key->labels)
        add_user_labels(reader, &labels, key->labels);

    uint32_t locations[MAX_FRAMES];
    size_t depth = translate_stack(reader, key->stack, locations);
    return find_sample(&labels, locations, depth, sample);
}
