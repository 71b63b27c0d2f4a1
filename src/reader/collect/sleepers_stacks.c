#include "reader/collect/sleepers_stacks.h"

#include <string.h>

#include "pprof/vocabulary.h"
#include "reader/collect/sleepers.h"
#include "reader/collect/store_counters.h"
#include "reader/collect/store_stacks.h"
#include "reader/foreign/foreign_walk.h"

void wp_sighting_aids_free(struct wp_sighting_aids *aids) {
    wp_id_map_free(&aids->slots);
    free(aids->stack);
}

const struct wp_wait_note *wp_sleeper_note(const struct wp_store_reader *reader, wp_ref slot) {
    struct wp_snapshot_entry entry;
    return wp_snapshot_entry(&reader->snapshot, slot, 0, sizeof(struct wp_thread_slot), &entry)
               ? &((const struct wp_thread_slot *)entry.payload)->wait
               : NULL;
}

struct indexing {
    const struct wp_store_reader *reader;
    struct wp_id_map *slots;
};

static void index_slot(wp_ref slot, void *context) {
    const struct indexing *indexing = context;
    const struct wp_wait_note *note = wp_sleeper_note(indexing->reader, slot);
    if (note && note->tid > 0)
        (void)wp_id_map_add(indexing->slots, (uint64_t)note->tid << 1 | (note->sequence & 1), slot);
}

static wp_ref indexed_slot(const struct wp_sighting_aids *aids, pid_t tid) {
    return wp_id_map_find(&aids->slots, (uint64_t)tid << 1 | 1)
               ?: wp_id_map_find(&aids->slots, (uint64_t)tid << 1);
}

/* A thread gets its slot at its first wait, which may have come since the index was made. */
static wp_ref slot_of(struct wp_store_reader *reader, struct wp_sighting_aids *aids, pid_t tid) {
    enum { WORK_FOR_A_PASS = 64, MOST_WORK = 1024 };
    if (!indexed_slot(aids, tid) && aids->indexing_work < MOST_WORK) {
        wp_id_map_free(&aids->slots);
        aids->slots = (struct wp_id_map){0};
        wp_snapshot_each(&reader->snapshot, WP_LASTING, WP_ENTRY_SLOT, index_slot,
                         &(struct indexing){reader, &aids->slots});
        aids->indexing_work += WORK_FOR_A_PASS + aids->slots.entries.count;
    }
    return indexed_slot(aids, tid);
}

/* The wait that the thread's own hook has published, if any. */
static struct wp_seen_wait noted_wait(struct wp_store_reader *reader, struct wp_sighting_aids *aids,
                                      pid_t tid, wp_handle *counter) {
    wp_ref slot = slot_of(reader, aids, tid);
    const struct wp_wait_note *note = wp_sleeper_note(reader, slot);
    uint32_t sequence = note ? note->sequence : 0;
    if (!(sequence & 1) || note->tid != tid)
        return (struct wp_seen_wait){0};
    *counter = note->counter;
    return (struct wp_seen_wait){.kind = note->kind % WP_WAIT_KINDS,
                                 .sequence = sequence,
                                 .slot = slot,
                                 .has_limit = note->has_limit,
                                 .object = note->object,
                                 .owner_at = note->owner_at,
                                 .since = WP_MIN(note->since, wp_now())};
}

static bool is_a_thread(const struct wp_store_reader *reader, uint64_t tid) {
    for (size_t i = 0; i < reader->sleepers.threads.count; i++)
        if ((uint64_t)reader->sleepers.threads.items[i].own_tid == tid)
            return true;
    return false;
}

/* The start of glibc's mutex, where a pointer has 64 bits. */
struct glibc_mutex {
    uint32_t word, count, owner, users, kind;
};

/* The C library's own locks wait in the same way, but have no tid and no count of users. */
static bool is_mutex(struct wp_store_reader *reader, uint64_t address, uint32_t awaited) {
    enum { CONTENDED = 2, MOST_USERS = 1 << 16, KIND_BITS = 0x3ff, LAST_TID = 1 << 22 };
    const uint32_t has_waiters = UINT32_C(1) << 31;
    struct glibc_mutex mutex;
    return sizeof(void *) == 8 &&
           wp_foreign_read(&reader->sleepers.process, address, &mutex, sizeof mutex) &&
           mutex.owner - 1 < LAST_TID && mutex.users - 1 < MOST_USERS &&
           !(mutex.kind & ~KIND_BITS) &&
           (awaited == CONTENDED || mutex.word == (mutex.owner | has_waiters));
}

/* The same of its rwlock. */
struct glibc_rwlock {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2], writer;
};

/* Whether a writer has it, or waits for its readers. */
static bool is_rwlock(struct wp_store_reader *reader, uint64_t address) {
    enum { IS_SET = 1, HAS_WRITER = 2, IS_AWAITED = 2, READERS_SHIFT = 3 };
    struct glibc_rwlock lock;
    return sizeof(void *) == 8 &&
           wp_foreign_read(&reader->sleepers.process, address, &lock, sizeof lock) &&
           (lock.readers & HAS_WRITER) && (lock.writers_futex & ~IS_AWAITED) == IS_SET &&
           (lock.phase_futex & ~IS_AWAITED) == (lock.readers & IS_SET) && !lock.padding[0] &&
           !lock.padding[1] &&
           (lock.readers & IS_SET ? is_a_thread(reader, lock.writer)
                                  : !lock.writer && lock.readers >> READERS_SHIFT);
}

/* The rwlock that has this futex, or 0. */
static uint64_t rwlock_around(struct wp_store_reader *reader, uint64_t futex) {
    uint64_t address = futex - (futex % 8 ? offsetof(struct glibc_rwlock, writers_futex)
                                          : offsetof(struct glibc_rwlock, phase_futex));
    return is_rwlock(reader, address) ? address : 0;
}

/* A thread that began to wait before we came has no note, and a note does not know when a
 * condition's waiter has gone on to its mutex. */
static void read_futex_call(struct wp_store_reader *reader, const struct wp_sleep_call *call,
                            bool is_in_c_library, struct wp_seen_wait *wait) {
    enum { PRIVATE = 128 };
    uint64_t address = call->arguments[0], rwlock;
    uint32_t awaited = (uint32_t)call->arguments[2];
    bool is_open = !wait->kind || (wait->kind == WP_WAIT_COND && awaited);
    if (is_open && is_in_c_library && is_mutex(reader, address, awaited)) {
        wait->kind = WP_WAIT_MUTEX;
        wait->since = 0; /* that of a note is when it began to wait for the condition */
        wait->object = address;
        wait->owner_at = address + offsetof(struct glibc_mutex, owner);
        wait->has_limit = call->arguments[3];
    } else if (wait->kind == WP_WAIT_JOIN ||
               (!wait->kind && is_in_c_library && !(call->arguments[1] & PRIVATE) &&
                is_a_thread(reader, awaited))) {
        wait->kind = WP_WAIT_JOIN;
        wait->owner_at = address; /* the kernel clears the tid there when the thread ends */
        wait->has_limit = call->arguments[3];
    } else if (!wait->kind && is_in_c_library && awaited &&
               (rwlock = rwlock_around(reader, address))) {
        wait->kind = WP_WAIT_RWLOCK;
        wait->object = rwlock;
        wait->owner_at = rwlock + offsetof(struct glibc_rwlock, writer);
        wait->has_limit = call->arguments[3];
    } else if (!wait->kind) {
        wait->kind = WP_WAIT_UNTIMED;
        wait->object = address;
    }
}

void wp_sleeper_unpin(struct wp_foreign_module *module, void *reader) {
    if (module->is_pinned)
        wp_symbolizer_unpin(((struct wp_store_reader *)reader)->totals->symbolizer, module->path,
                            module->build_id);
}

/* The loader's path for the file, by which stores know it, may not be the kernel's. A child's store
 * may lack the module, but then its parent has it at the same address. */
static const char *path_in_stores(const struct wp_totals *totals,
                                  const struct wp_foreign_module *module) {
    const struct wp_profile *all = totals->all;
    uint32_t build_id = wp_profile_find_string(all, module->build_id);
    for (size_t i = 0; build_id && i < totals->readers.count; i++) {
        const struct wp_store_reader *reader = totals->readers.items[i];
        for (size_t j = 0; j < reader->modules.count; j++) {
            const struct wp_read_module *known = &reader->modules.items[j];
            const struct wp_mapping *mapping = &all->mappings.items[known->mapping];
            if (mapping->build_id == build_id &&
                known->loaded_at - known->code_start == module->bias)
                return wp_profile_string(all, mapping->file);
        }
    }
    return module->path;
}

static void pin(struct wp_store_reader *reader, struct wp_foreign_module *module) {
    char *path = strdup(path_in_stores(reader->totals, module));
    if (path) {
        free(module->path);
        module->path = path;
    }
    module->stamp = wp_symbolizer_pin(reader->totals->symbolizer, module->path, module->build_id,
                                      reader->pid, -1);
    module->is_pinned = true;
}

/* The same one as store_modules.c makes. `shift` leads to it from a link-time address. */
static uint32_t mapping_of(struct wp_store_reader *reader, struct wp_foreign_module *module,
                           uint64_t *shift) {
    enum { PAGE = 4096 };
    struct wp_totals *totals = reader->totals;
    if (!module->is_pinned)
        pin(reader, module);
    struct wp_mapping mapping = {.file = wp_profile_add_string(totals->all, module->path),
                                 .build_id = wp_profile_add_string(totals->all, module->build_id)};
    for (size_t i = module->segment_count; i--;) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uint64_t start = module->bias + segment->p_vaddr;
        mapping.limit = mapping.limit ?: (start + segment->p_memsz + PAGE - 1) / PAGE * PAGE;
        mapping.start = start - segment->p_offset % PAGE;
        mapping.offset = segment->p_offset / PAGE * PAGE;
    }
    uint32_t position = wp_totals_mapping(totals, mapping, module->stamp);
    *shift = totals->all->mappings.items[position].start - mapping.start + module->bias;
    return position;
}

static uint32_t location_of(struct wp_store_reader *reader, uint64_t address) {
    struct wp_foreign_module *module = wp_foreign_module_at(&reader->sleepers.process, address);
    if (!module)
        return wp_generated_location(reader, address);
    uint64_t shift;
    uint32_t mapping = mapping_of(reader, module, &shift);
    return wp_profile_add_location(reader->totals->all, mapping, address - module->bias + shift,
                                   NULL, 0);
}

static uint32_t name_lock(struct wp_store_reader *reader, uint64_t address) {
    enum { MOST_NAMES = 256 };
    struct wp_sleepers *sleepers = &reader->sleepers;
    struct wp_foreign_module *module = wp_foreign_module_at(&sleepers->process, address);
    if (!module)
        return wp_lock_name(reader->totals, 0, address, 0);
    uint32_t name = wp_id_map_find(&sleepers->lock_names, address);
    if (name)
        return name;
    uint64_t shift;
    uint32_t mapping = mapping_of(reader, module, &shift);
    name = wp_lock_name(reader->totals, mapping, address - module->bias, shift);
    if (sleepers->lock_names.entries.count >= MOST_NAMES)
        wp_sleepers_forget_names(sleepers);
    (void)wp_id_map_add(&sleepers->lock_names, address, name);
    return name;
}

static bool list_modules(struct wp_store_reader *reader, struct wp_sighting_aids *aids) {
    aids->has_listed = true;
    reader->sleepers.unloads = reader->snapshot.store->unloads;
    bool has_changed = wp_foreign_list(&reader->sleepers.process, wp_sleeper_unpin, reader);
    if (has_changed)
        wp_sleepers_forget_names(&reader->sleepers);
    return has_changed;
}

static void walk(struct wp_store_reader *reader, struct wp_sighting_aids *aids) {
    struct wp_foreign *process = &reader->sleepers.process;
    if (!aids->has_listed &&
        (!process->modules.count || reader->sleepers.unloads != reader->snapshot.store->unloads))
        list_modules(reader, aids);
    wp_foreign_walk(process, aids->stack);
    if (process->has_missed && !aids->has_listed && wp_now() >= process->next_listing &&
        list_modules(reader, aids))
        wp_foreign_walk(process, aids->stack);
}

bool wp_sleeper_awaits_us_at_exit(struct wp_store_reader *reader, struct wp_sighting_aids *aids,
                                  const struct wp_sleep_call *call) {
    struct wp_foreign *process = &reader->sleepers.process;
    if (reader->snapshot.store->ending != WP_EXITING)
        return false;
    if (!process->modules.count && !aids->has_listed)
        list_modules(reader, aids);
    const struct wp_foreign_module *module = wp_foreign_module_at(process, call->pc);
    return module && module == wp_foreign_module_at(process, process->own_code);
}

static bool is_in_c_library(struct wp_store_reader *reader, uint64_t pc) {
    const struct wp_foreign_module *module = wp_foreign_module_at(&reader->sleepers.process, pc);
    const char *name = module ? strrchr(module->path, '/') : NULL;
    return name && (!strncmp(name, "/libc.", 6) || !strncmp(name, "/libc-", 6) ||
                    !strncmp(name, "/libpthread", 11));
}

/* With no sight of its stack, there is still the one that it took before it blocked. */
static size_t stack_from_note(struct wp_store_reader *reader, wp_handle handle, uint32_t *locations,
                              uint32_t *lock) {
    struct wp_profile *all = reader->totals->all;
    if (handle && !wp_store_reader_is_finished_with(reader, handle))
        wp_store_counters_read(reader, handle);
    wp_store_reader_forget_names(reader);
    const struct wp_read_counter *counter = wp_store_counters_find(reader, handle);
    if (!counter) {
        locations[0] = wp_marker_location(all, WP_MARK_UNKNOWN);
        return 1;
    }
    const struct wp_label *label =
        wp_sample_label(all, counter->sample, wp_profile_find_string(all, WP_LABEL_LOCK));
    *lock = label ? label->text : 0;
    size_t depth =
        WP_MIN((size_t)all->samples.items[counter->sample].depth, (size_t)WP_FOREIGN_DEPTH);
    memcpy(locations, wp_sample_frames(all, counter->sample), depth * sizeof *locations);
    return depth;
}

static size_t stack_from_walk(struct wp_store_reader *reader, const struct wp_foreign_stack *stack,
                              uint32_t *locations) {
    size_t depth = 0;
    for (; depth < stack->depth; depth++)
        locations[depth] = location_of(reader, stack->addresses[depth]);
    if (stack->is_truncated || !depth)
        locations[depth++] = wp_marker_location(
            reader->totals->all, stack->is_truncated ? WP_MARK_TRUNCATED : WP_MARK_UNKNOWN);
    reader->totals->figures[WP_FIGURE_TRUNCATED] += stack->is_truncated;
    reader->totals->figures[WP_FIGURE_TOO_DEEP] += stack->depth == stack->max_depth;
    return depth;
}

bool wp_sleeper_describe(struct wp_store_reader *reader, struct wp_sighting_aids *aids,
                         const struct wp_seen_thread *thread, const struct wp_sleep_call *call,
                         struct wp_seen_wait *wait, uint32_t *sample) {
    if (reader->snapshot.store->machine != WP_MACHINE)
        call = NULL;
    bool may_be_noted = !call || call->number == SYS_futex;
    wp_handle counter = 0;
    *wait = may_be_noted ? noted_wait(reader, aids, thread->own_tid, &counter)
                         : (struct wp_seen_wait){0};
    if (!may_be_noted && !(reader->snapshot.store->types_running & WP_WALL_OUTSIDE)) {
        *sample = 0; /* nothing will be added to it */
        return true;
    }
    if (call && (aids->stack || (aids->stack = malloc(sizeof *aids->stack)))) {
        aids->stack->sp = call->sp, aids->stack->pc = call->pc;
        aids->stack->max_depth = reader->totals->max_depth;
        aids->stack->is_in_hook = wait->kind;
        walk(reader, aids);
        if (call->number == SYS_futex)
            read_futex_call(reader, call, is_in_c_library(reader, call->pc), wait);
    }
    if (!wp_sleeper_lies_still(reader, thread))
        return false;
    uint32_t locations[WP_FOREIGN_DEPTH + 1];
    struct wp_sighted seen = {.thread.tid = thread->own_tid,
                              .state = WP_STATE_SLEEPING,
                              .wait = wait->kind,
                              .locations = locations};
    memcpy(seen.thread.name, thread->name, sizeof thread->name);
    bool is_walked = call && aids->stack;
    seen.depth = is_walked ? stack_from_walk(reader, aids->stack, locations)
                           : stack_from_note(reader, counter, locations, &seen.lock);
    if (wait->object && !seen.lock && wait->kind != WP_WAIT_UNTIMED)
        seen.lock = name_lock(reader, wait->object);
    if (!is_walked)
        wait->owner_at = 0;
    return wp_store_stacks_sighting(reader, &seen, sample);
}
