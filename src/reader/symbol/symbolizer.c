#include "reader/symbol/symbolizer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "reader/symbol/annotate.h"
#include "reader/symbol/debuginfod.h"
#include "reader/symbol/demangle.h"
#include "reader/symbol/lookup.h"

struct wp_symbolizer {
    struct wp_search search;
    struct wp_debug_index debug_index;
    WP_VEC(struct wp_binary *) modules;
    struct wp_index module_index;
    WP_VEC(struct wp_binary *) idle; /* some may have been pinned again */
    bool has_overdue;
    size_t released; /* since the released ones were last dropped */
    uint32_t downloads_seen;
};

struct wp_symbolizer *wp_symbolizer_new(enum wp_symbols detail, const struct wp_list *debug_dirs) {
    struct wp_symbolizer *symbolizer = calloc(1, sizeof *symbolizer);
    if (!symbolizer)
        return NULL;
    symbolizer->search.detail = detail;
    symbolizer->search.index = &symbolizer->debug_index;
    symbolizer->search.patience = 60 * WP_SECOND;
    if (debug_dirs)
        memcpy(&symbolizer->search.folders, debug_dirs,
               offsetof(struct wp_list, bytes) + debug_dirs->size);
    return symbolizer;
}

void wp_symbolizer_free(struct wp_symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    for (size_t i = 0; i < symbolizer->modules.count; i++) {
        wp_lookup_forget(symbolizer->modules.items[i]);
        free(symbolizer->modules.items[i]);
    }
    free(symbolizer->modules.items);
    free(symbolizer->idle.items);
    wp_buffer_free(&symbolizer->debug_index.entries);
    wp_index_free(&symbolizer->module_index);
    free(symbolizer);
}

void wp_symbolizer_load(void) {
    wp_dwarf_load();
    wp_debuginfod_load();
}

void wp_symbolizer_set_patience(struct wp_symbolizer *symbolizer, uint64_t patience) {
    symbolizer->search.patience = patience;
}

bool wp_symbolizer_catch_up(struct wp_symbolizer *symbolizer) {
    uint64_t patience = symbolizer->search.patience;
    uint32_t downloads =
        symbolizer->search.detail == WP_SYMBOLS_FULL ? wp_debuginfod_settle(patience) : 0;
    if (downloads == symbolizer->downloads_seen)
        return false;
    symbolizer->downloads_seen = downloads;
    for (size_t i = 0; i < symbolizer->modules.count; i++)
        wp_lookup_again(symbolizer->modules.items[i]);
    return true;
}

static uint64_t hash_of(const char *path, const char *build_id) {
    return wp_hash_bytes(wp_hash_bytes(0, path, strlen(path)), build_id, strlen(build_id));
}

static void list_if_idle(struct wp_symbolizer *symbolizer, struct wp_binary *module) {
    if (module && !module->pins && !module->is_listed_idle)
        module->is_listed_idle = wp_vec_push(&symbolizer->idle, module);
}

/* Finds or adds it; NULL when memory ran out. */
static struct wp_binary *get_module(struct wp_symbolizer *symbolizer, const char *path,
                                    const char *build_id) {
    build_id = build_id ? build_id : "";
    size_t path_size = strlen(path) + 1, id_size = strlen(build_id) + 1;
    uint64_t hash = hash_of(path, build_id);
    struct wp_index_search search = wp_index_search(&symbolizer->module_index, hash);
    for (uint32_t id; (id = wp_index_next(&search));) {
        struct wp_binary *known = symbolizer->modules.items[id - 1];
        if (!strcmp(known->path, path) && !strcmp(known->build_id, build_id))
            return known;
    }
    struct wp_binary *module = calloc(1, sizeof *module + path_size + id_size);
    if (!module || !wp_vec_reserve(&symbolizer->modules, 1) ||
        !wp_index_add(&symbolizer->module_index, hash, (uint32_t)symbolizer->modules.count + 1)) {
        free(module);
        return NULL;
    }
    char *text = (char *)(module + 1);
    module->path = memcpy(text, path, path_size);
    module->build_id = memcpy(text + path_size, build_id, id_size);
    return symbolizer->modules.items[symbolizer->modules.count++] = module;
}

uint64_t wp_symbolizer_pin(struct wp_symbolizer *symbolizer, const char *path, const char *build_id,
                           pid_t pid, int fd) {
    struct wp_binary *module = symbolizer->search.detail == WP_SYMBOLS_NONE
                                   ? NULL
                                   : get_module(symbolizer, path, build_id);
    if (!module)
        return 0;
    module->pins++;
    wp_binary_pin(module, pid, fd);
    return *module->build_id || !module->binary.bytes
               ? 0
               : wp_hash_bytes(module->fingerprint ^ module->inode, &module->modified,
                               sizeof module->modified);
}

void wp_symbolizer_unpin(struct wp_symbolizer *symbolizer, const char *path, const char *build_id) {
    if (symbolizer->search.detail == WP_SYMBOLS_NONE)
        return;
    struct wp_binary *module = get_module(symbolizer, path, build_id);
    if (module && module->pins && !--module->pins)
        symbolizer->has_overdue |= !*module->build_id;
    list_if_idle(symbolizer, module);
}

bool wp_symbolizer_has_idle(const struct wp_symbolizer *symbolizer) {
    return symbolizer->idle.count;
}

bool wp_symbolizer_has_overdue(const struct wp_symbolizer *symbolizer) {
    return symbolizer->has_overdue;
}

static void drop_released(struct wp_symbolizer *symbolizer) {
    struct wp_index index = {0};
    uint32_t kept = 0;
    for (size_t i = 0; i < symbolizer->modules.count; i++) {
        const struct wp_binary *module = symbolizer->modules.items[i];
        if (module->pins &&
            !wp_index_add(&index, hash_of(module->path, module->build_id), ++kept)) {
            wp_index_free(&index);
            return;
        }
    }
    kept = 0;
    for (size_t i = 0; i < symbolizer->modules.count; i++) {
        struct wp_binary *module = symbolizer->modules.items[i];
        if (module->pins) {
            symbolizer->modules.items[kept++] = module;
        } else {
            wp_lookup_forget(module);
            free(module);
        }
    }
    wp_index_free(&symbolizer->module_index);
    symbolizer->module_index = index;
    symbolizer->modules.count = kept;
    symbolizer->released = 0;
}

void wp_symbolizer_release_idle(struct wp_symbolizer *symbolizer) {
    symbolizer->has_overdue = false;
    while (symbolizer->idle.count) {
        struct wp_binary *module = symbolizer->idle.items[--symbolizer->idle.count];
        module->is_listed_idle = false;
        if (!module->pins) {
            wp_lookup_forget(module);
            *module = (struct wp_binary){.path = module->path, .build_id = module->build_id};
            symbolizer->released++;
        }
    }
    if (symbolizer->released > symbolizer->modules.count / 2)
        drop_released(symbolizer);
}

struct job {
    struct wp_binary *module;
    uint32_t location;
};

/* Paths order the files, so that the output does not depend on where malloc put them. */
static int by_module(const void *left, const void *right) {
    const struct job *a = left, *b = right;
    if (a->module == b->module)
        return (a->location > b->location) - (a->location < b->location);
    int order = strcmp(a->module->path, b->module->path);
    return order ? order : strcmp(a->module->build_id, b->module->build_id);
}

/* A thousand processes may map one file, and it is read once for them all. */
static int run_jobs(struct wp_symbolizer *symbolizer, struct wp_profile *profile, struct job *jobs,
                    size_t count) {
    qsort(jobs, count, sizeof *jobs, by_module);
    int result = 0;
    for (size_t i = 0; i < count && !result;) {
        struct wp_binary *module = jobs[i].module;
        struct wp_batch batch = {0};
        for (; i < count && jobs[i].module == module; i++)
            wp_batch_add(&batch, 0, jobs[i].location);
        list_if_idle(symbolizer, module);
        result = wp_annotate(profile, module, &symbolizer->search, &batch);
        wp_batch_free(&batch);
    }
    return result;
}

int wp_symbolize(struct wp_symbolizer *symbolizer, struct wp_profile *profile,
                 uint32_t first_location) {
    if (symbolizer->search.detail == WP_SYMBOLS_NONE || first_location >= profile->locations.count)
        return 0;
    if (first_location <= 1)
        wp_annotate_drop_warnings(profile);
    struct job *jobs = calloc(profile->locations.count - first_location, sizeof *jobs);
    size_t count = 0;
    int result = jobs ? 0 : -ENOMEM;
    for (uint32_t i = first_location; i < profile->locations.count && !result; i++) {
        const struct wp_mapping *mapping =
            &profile->mappings.items[profile->locations.items[i].mapping];
        if (!mapping->file)
            continue;
        jobs[count] = (struct job){get_module(symbolizer, wp_profile_string(profile, mapping->file),
                                              wp_profile_string(profile, mapping->build_id)),
                                   i};
        result = jobs[count++].module ? 0 : -ENOMEM;
    }
    if (!result)
        result = run_jobs(symbolizer, profile, jobs, count);
    free(jobs);
    return profile->failed ? -ENOMEM : result;
}

int wp_symbolize_stored(struct wp_symbolizer *symbolizer, struct wp_profile *profile,
                        struct timespec written) {
    bool *is_caller = calloc(profile->locations.count, sizeof *is_caller);
    if (!is_caller)
        return -ENOMEM;
    for (size_t sample = 0; sample < profile->samples.count; sample++)
        for (size_t i = 1; i < profile->samples.items[sample].depth; i++)
            is_caller[wp_sample_frames(profile, sample)[i]] = true;
    symbolizer->search.is_caller = is_caller;
    symbolizer->search.written = written;
    int result = wp_symbolize(symbolizer, profile, 1);
    symbolizer->search.is_caller = NULL;
    free(is_caller);
    return result;
}

bool wp_symbolizer_name_data(struct wp_symbolizer *symbolizer, const char *path,
                             const char *build_id, uint64_t address, struct wp_buffer *name) {
    struct wp_binary *module = NULL;
    if (symbolizer->search.detail == WP_SYMBOLS_NONE ||
        !(module = get_module(symbolizer, path, build_id)))
        return false;
    list_if_idle(symbolizer, module);
    struct wp_lookup lookup;
    struct wp_batch batch = {0};
    wp_batch_add(&batch, address, 0);
    if (!wp_lookup_begin(&lookup, module, &symbolizer->search))
        wp_lookup_data(&lookup, &batch);
    wp_lookup_end(&lookup);
    const struct wp_place *place = batch.places.items;
    bool found = place && place->name;
    if (found) {
        wp_demangle(wp_batch_name(&batch, place), name);
        if (address != place->start)
            wp_buffer_printf(name, "+0x%" PRIx64, address - place->start);
    }
    wp_batch_free(&batch);
    return found;
}
