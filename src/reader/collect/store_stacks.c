#include "reader/collect/store_stacks.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/frame.h"
#include "pprof/vocabulary.h"

enum { MAX_FRAMES = 1025, MAX_LABELS = 24, FRAME_CACHE_BITS = 12, PAGE = 4096 };

struct wp_frame_cache {
    wp_frame frames[1 << FRAME_CACHE_BITS];
    uint32_t locations[1 << FRAME_CACHE_BITS];
};

/* Tools tell frames apart by address, but files of different processes, or of one after dlclose,
 * may have had the same. So a mapping that would overlap another moves up. */
static void move_to_free_range(const struct wp_profile *all, struct wp_mapping *mapping) {
    uint64_t highest = 0;
    bool overlaps = false;
    for (size_t i = 1; i < all->mappings.count; i++) {
        const struct wp_mapping *other = &all->mappings.items[i];
        if (other->start) {
            overlaps |= mapping->start < other->limit && other->start < mapping->limit;
            highest = WP_MAX(highest, other->limit);
        }
    }
    if (overlaps || !mapping->start) {
        uint64_t start = (highest / PAGE + 1) * PAGE;
        mapping->limit += start - mapping->start;
        mapping->start = start;
    }
}

static uint32_t mapping_for(struct wp_totals *totals, struct wp_mapping mapping) {
    struct wp_profile *all = totals->all;
    uint64_t size = mapping.limit - mapping.start;
    uint64_t hash = wp_hash_word(size, (uint64_t)mapping.file << 32 | mapping.build_id);
    struct wp_index_search search = wp_index_search(&totals->binaries, hash);
    for (uint32_t id; (id = wp_index_next(&search));) {
        const struct wp_mapping *known = &all->mappings.items[id];
        if (known->file == mapping.file && known->build_id == mapping.build_id &&
            known->offset == mapping.offset && known->limit - known->start == size)
            return id;
    }
    move_to_free_range(all, &mapping);
    uint32_t id = wp_profile_add_mapping(all, &mapping);
    all->failed |= id && !wp_index_add(&totals->binaries, hash, id);
    return id;
}

static uint32_t module_path(struct wp_store_reader *reader, const struct wp_snapshot_entry *module,
                            wp_ref directory) {
    char path[2 * PATH_MAX + 2];
    const char *name = (const char *)module->key + sizeof(struct wp_module_key);
    int length = (int)WP_MIN(module->key_size - sizeof(struct wp_module_key), (size_t)PATH_MAX);
    struct wp_snapshot_entry folder = {.key = ""};
    bool is_relative = wp_snapshot_entry(&reader->snapshot, directory, 1, 0, &folder);
    if (is_relative && length > 2 && !memcmp(name, "./", 2))
        name += 2, length -= 2;
    snprintf(path, sizeof path, "%.*s%s%.*s", (int)WP_MIN(folder.key_size, (uint32_t)PATH_MAX),
             (const char *)folder.key, is_relative ? "/" : "", length, name);
    return wp_profile_add_string(reader->totals->all, path);
}

const struct wp_read_module *wp_store_stacks_module(struct wp_store_reader *reader, wp_ref ref) {
    uint32_t position = wp_id_map_find(&reader->module_positions, ref);
    if (position)
        return &reader->modules.items[position - 1];
    struct wp_module_key key;
    struct wp_module_place place;
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&reader->snapshot, ref, sizeof key, sizeof place, &entry))
        return NULL;
    memcpy(&key, entry.key, sizeof key);
    memcpy(&place, entry.payload, sizeof place);
    char build_id[2 * sizeof key.build_id + 1] = "";
    for (size_t i = 0; i < WP_MIN(key.build_id_size, sizeof key.build_id); i++)
        snprintf(build_id + 2 * i, 3, "%02x", key.build_id[i]);

    struct wp_profile *all = reader->totals->all;
    struct wp_mapping mapping = {
        .start = place.bias + key.code_start,
        .limit = place.bias + (key.code_end + PAGE - 1) / PAGE * PAGE,
        .offset = key.code_offset,
        .file = module_path(reader, &entry, place.directory),
        .build_id = wp_profile_add_string(all, build_id),
    };
    struct wp_read_module module = {.mapping = mapping_for(reader->totals, mapping)};
    module.shift = all->mappings.items[module.mapping].start - key.code_start;
    wp_symbolizer_pin(reader->totals->symbolizer, wp_profile_string(all, mapping.file), build_id,
                      reader->pid, reader->executable);
    if (!wp_vec_push(&reader->modules, module) ||
        !wp_id_map_add(&reader->module_positions, ref, (uint32_t)reader->modules.count)) {
        all->failed = true;
        return NULL;
    }
    return &reader->modules.items[reader->modules.count - 1];
}

static uint32_t marker_location(struct wp_profile *all, enum wp_marker_frame marker) {
    static const char *const names[WP_MARK_COUNT] = {
        [WP_MARK_UNKNOWN] = WP_FRAME_UNKNOWN,
        [WP_MARK_TRUNCATED] = WP_FRAME_TRUNCATED,
        [WP_MARK_OVERFLOW] = WP_FRAME_OVERFLOW,
        [WP_MARK_UNKNOWN_HOLDER] = WP_FRAME_UNKNOWN_HOLDER,
        [WP_MARK_UNSAMPLED] = WP_FRAME_UNSAMPLED,
    };
    return wp_profile_add_named_location(all, names[marker], strlen(names[marker]));
}

static uint32_t new_location(struct wp_store_reader *reader, wp_frame frame) {
    struct wp_profile *all = reader->totals->all;
    if (frame < WP_MARK_COUNT)
        return marker_location(all, (enum wp_marker_frame)frame);
    if (wp_frame_module(frame)) {
        const struct wp_read_module *module =
            wp_store_stacks_module(reader, wp_frame_module(frame));
        return module ? wp_profile_add_location(all, module->mapping,
                                                wp_frame_address(frame) + module->shift, NULL, 0)
                      : marker_location(all, WP_MARK_UNKNOWN);
    }
    if (!reader->is_named)
        return marker_location(all, WP_MARK_UNKNOWN);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)reader->pid);
    struct wp_mapping generated = {.limit = INT64_MAX, .file = wp_profile_add_string(all, path)};
    return wp_profile_add_location(all, wp_profile_add_mapping(all, &generated), frame, NULL, 0);
}

static size_t translate_stack(struct wp_store_reader *reader, wp_ref stack, uint32_t *locations) {
    struct wp_snapshot_entry entry;
    if (!reader->frame_cache)
        reader->frame_cache = calloc(1, sizeof *reader->frame_cache);
    struct wp_frame_cache *cache = reader->frame_cache;
    if (!cache || !wp_snapshot_entry(&reader->snapshot, stack, sizeof(wp_frame), 0, &entry)) {
        reader->totals->all->failed |= !cache;
        locations[0] = marker_location(reader->totals->all, WP_MARK_UNKNOWN);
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

static void add_thread(struct wp_store_reader *reader, struct labels *labels, wp_ref ref) {
    struct wp_thread_key thread = {0, WP_OTHER};
    struct wp_snapshot_entry entry;
    if (wp_snapshot_entry(&reader->snapshot, ref, sizeof thread, 0, &entry))
        memcpy(&thread, entry.key, sizeof thread);
    add_label(labels, WP_LABEL_THREAD,
              wp_profile_add_bytes(labels->all, thread.name, sizeof thread.name));
    add_id(labels, WP_LABEL_TID, reader->is_named ? thread.tid : 0);
}

static uint32_t name_lock(struct wp_store_reader *reader, wp_ref ref) {
    struct wp_profile *all = reader->totals->all;
    struct wp_snapshot_entry entry;
    if (!wp_snapshot_entry(&reader->snapshot, ref, sizeof(wp_frame), 0, &entry))
        return wp_profile_add_string(all, WP_OTHER);
    wp_frame lock = *(const volatile wp_frame *)entry.key;
    uint64_t address = wp_frame_address(lock);
    const struct wp_read_module *module = wp_store_stacks_module(reader, wp_frame_module(lock));
    struct wp_buffer name = {0};
    if (module) {
        const struct wp_mapping *mapping = &all->mappings.items[module->mapping];
        if (!wp_symbolizer_name_data(reader->totals->symbolizer,
                                     wp_profile_string(all, mapping->file),
                                     wp_profile_string(all, mapping->build_id), address, &name))
            wp_buffer_printf(&name, "0x%" PRIx64, address + module->shift);
    } else if (reader->is_named) {
        wp_buffer_printf(&name, "0x%" PRIx64, address);
    }
    uint32_t text = wp_profile_add_string(all, name.size ? name.data : WP_OTHER);
    wp_buffer_free(&name);
    return text;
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

bool wp_store_stacks_counter(struct wp_store_reader *reader, const struct wp_counter_key *key,
                             uint32_t *sample) {
    static const char *const waits[WP_WAIT_KINDS] = {"",          "mutex",   "rwlock", "cond",
                                                     "semaphore", "barrier", "join",   "futex"};
    static const char *const states[WP_STATES] = {"", "running", "sleeping"};
    struct wp_profile *all = reader->totals->all;
    struct labels labels = {.all = all};
    add_label(&labels, WP_LABEL_PROGRAM, reader->program);
    add_id(&labels, WP_LABEL_PID, reader->is_named ? reader->pid : 0);
    if (key->thread)
        add_thread(reader, &labels, key->thread);
    if (key->lock)
        add_lock(reader, &labels, key->lock);
    add_text(&labels, WP_LABEL_WAIT, waits[key->wait % WP_WAIT_KINDS]);
    add_text(&labels, WP_LABEL_STATE, states[key->state % WP_STATES]);
    if (key->labels)
        add_user_labels(reader, &labels, key->labels);

    uint32_t locations[MAX_FRAMES];
    size_t depth = translate_stack(reader, key->stack, locations);
    const int64_t *values =
        wp_profile_add_sample(all, locations, depth, labels.items, labels.count);
    if (values)
        *sample = (uint32_t)((size_t)(values - all->values.items) / all->column_count);
    return values;
}
