#include "reader/collect/collector.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/syscall.h"
#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/filter.h"
#include "reader/collect/compaction.h"
#include "reader/collect/delta.h"
#include "reader/collect/resident.h"
#include "reader/collect/sleepers.h"
#include "reader/collect/store_beats.h"
#include "reader/collect/store_gauges.h"
#include "reader/collect/store_leaks.h"
#include "reader/collect/store_modules.h"
#include "reader/collect/store_reader.h"
#include "reader/collect/unsampled.h"
#include "reader/collect/usage.h"
#include "reader/collect/watch.h"
#include "store/reclaim.h"

/* The rest is for readers' tables, and for the copies that folding and writing a profile take. */
enum { TOTALS_PART_OF_MEMORY = 8 };
/* A scan for leaks has ended before those copies are made. */
enum { SCAN_QUARTERS_OF_MEMORY = 3 };

struct wp_collector {
    struct wp_source source; /* first, so that a source is its collector */
    pthread_mutex_t lock;
    struct wp_totals totals;
    enum wp_symbols symbols;
    struct wp_store_reader *_Atomic tended;
    struct wp_frame_editor editor;
    bool borrows_symbolizer;
    /* Or a program that runs again and again would have its DWARF read each time. */
    bool releases_late;
    struct wp_options *blocklist; /* options with nothing else set, or NULL */
};

static struct wp_collector *enter(void *source_or_collector) {
    struct wp_collector *collector = source_or_collector;
    pthread_mutex_lock(&collector->lock);
    return collector;
}

static void leave(struct wp_collector *collector) {
    pthread_mutex_unlock(&collector->lock);
}

static int oldest_first(const void *left, const void *right) {
    const struct wp_store_reader *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->start_time > b->start_time) - (a->start_time < b->start_time) ?: a->pid - b->pid;
}

static bool has_heirs(const struct wp_totals *totals) {
    for (size_t i = 1; i < totals->readers.count; i++)
        if (totals->readers.items[i]->snapshot.store->inherits)
            return true;
    return false;
}

static void refresh(struct wp_collector *collector, struct wp_process_choice choice) {
    struct wp_totals *totals = &collector->totals;
    for (size_t sample = 0; sample < totals->all->samples.count; sample++) {
        int64_t *values = wp_sample_values(totals->all, sample);
        for (uint32_t gauges = WP_GAUGE_TYPES; gauges; gauges &= gauges - 1) {
            size_t column = (size_t)__builtin_ctz(gauges);
            values[column] = 0;
            wp_profile_add_variance(totals->all, &values[column],
                                    -wp_sample_variance(totals->all, sample, column));
        }
    }
    totals->labelled.count = 0;
    if (totals->readers.count) /* so that what is shared stays with the parent */
        qsort(totals->readers.items, totals->readers.count, sizeof(void *), oldest_first);
    struct wp_id_map counted = {0};
    bool shares_blocks = has_heirs(totals);
    for (size_t i = 0; i < collector->totals.readers.count; i++) {
        struct wp_store_reader *reader = collector->totals.readers.items[i];
        if (!wp_store_reader_unfold(reader)) {
            totals->all->failed = true;
            continue;
        }
        wp_store_reader_refresh(reader);
        bool is_chosen = !choice.includes || choice.includes(reader->pid, choice.context);
        wp_store_gauges_add(reader, shares_blocks && is_chosen ? &counted : NULL);
        wp_store_reader_fold(reader);
        wp_unsampled_look(reader, false);
        wp_usage_look(reader);
    }
    wp_id_map_free(&counted);
}

static void release_files(struct wp_totals *totals) {
    wp_totals_name_locations(totals);
    wp_symbolizer_release_idle(totals->symbolizer);
}

static void source_types(struct wp_source *source, uint32_t *ever, uint32_t *running) {
    struct wp_collector *collector = enter(source);
    *ever = collector->totals.types_ever;
    *running = 0;
    uint32_t inside = collector->totals.types_inside;
    for (size_t i = 0; i < collector->totals.readers.count; i++) {
        const struct wp_store *store = collector->totals.readers.items[i]->snapshot.store;
        *ever |= wp_types_shown(store->types_ever);
        *running |= wp_types_shown(store->types_running);
        inside |= store->types_ever;
    }
    *ever |= *ever & ~inside & WICK_WALL ? WP_WALL_OUTSIDE : 0;
    leave(collector);
}

int wp_collector_read(struct wp_collector *collector, struct wp_process_choice choice,
                      struct wp_cursor *cursor, uint32_t types, struct wp_profile **profile,
                      struct wp_error *error) {
    if (collector->tended) {
        wp_collector_tend(collector);
        wp_collector_reclaim(collector, collector->tended, NULL, NULL);
    }
    enter(collector);
    struct wp_totals *totals = &collector->totals;
    struct wp_leak_reading leaks;
    int result = wp_store_leaks_begin_read(totals, choice, cursor, &types, &leaks, error);
    if (result) {
        leave(collector);
        *profile = NULL;
        return result;
    }
    totals->all->failed = false; /* what could not be added last time is tried again */
    wp_symbolizer_set_patience(totals->symbolizer,
                               types & WP_READ_PATIENTLY ? WP_DOWNLOAD_PATIENCE : 0);
    if (wp_symbolizer_catch_up(totals->symbolizer))
        totals->symbolized = 1;
    wp_watch_threads_for_read(totals, choice, types & WP_READ_ENDED);
    refresh(collector, choice);
    totals->read_time = wp_clock(CLOCK_REALTIME);
    if (types & WICK_RESIDENT_SPACE)
        wp_resident_begin_read(totals, choice, types & WP_READ_ENDED);
    if (!(types & WP_READ_ADDRESSES))
        wp_totals_name_locations(totals);
    wp_symbolizer_set_patience(totals->symbolizer, 0);
    *profile = totals->all->failed
                   ? NULL
                   : wp_delta_make(totals, cursor, types, &collector->editor, choice);
    wp_resident_end_read(totals);
    totals->waits.count = 0;
    wp_store_leaks_end_read(totals, &leaks, *profile);
    leave(collector);
    if (!*profile)
        return wp_fail(error, ENOMEM, "there is not enough memory to make the profile");
    result = collector->blocklist ? wp_filter_apply(profile, collector->blocklist, error) : 0;
    if (result) {
        wp_profile_free(*profile);
        *profile = NULL;
    }
    return result;
}

static int source_read(struct wp_source *source, struct wp_cursor *cursor, uint32_t types,
                       struct wp_profile **profile, struct wp_error *error) {
    return wp_collector_read((struct wp_collector *)source, (struct wp_process_choice){0}, cursor,
                             types, profile, error);
}

static void pin_new_modules(struct wp_store_reader *reader) {
    if (wp_store_modules_may_be_new(reader) && wp_store_reader_unfold(reader)) {
        wp_store_modules_pin_new(reader);
        wp_store_reader_fold(reader);
    }
}

static bool name_address(struct wp_source *source, uint64_t address, struct wp_buffer *name) {
    struct wp_collector *collector = enter(source);
    struct wp_profile *all = collector->totals.all, *one = wp_profile_new();
    for (size_t i = 0; i < collector->totals.readers.count; i++)
        pin_new_modules(collector->totals.readers.items[i]);
    bool found = false;
    for (size_t i = 1; one && !found && i < all->mappings.count; i++) {
        struct wp_mapping mapping = all->mappings.items[i];
        if (!mapping.start || address < mapping.start || address >= mapping.limit)
            continue;
        mapping.file = wp_profile_add_string(one, wp_profile_string(all, mapping.file));
        mapping.build_id = wp_profile_add_string(one, wp_profile_string(all, mapping.build_id));
        uint32_t location =
            wp_profile_add_location(one, wp_profile_add_mapping(one, &mapping), address, NULL, 0);
        wp_symbolize(collector->totals.symbolizer, one, 1);
        uint32_t lines = one->locations.items[location].line_count;
        if ((found = lines)) {
            uint32_t outermost = wp_location_lines(one, location)[lines - 1].function;
            wp_buffer_puts(name, wp_profile_string(one, one->functions.items[outermost].name));
        }
    }
    leave(collector);
    wp_profile_free(one);
    return found;
}

/* Few enough digits for a script that reads numbers as doubles. */
static uint64_t new_run(void) {
    uint64_t seed = wp_hash_word(wp_clock(CLOCK_REALTIME), (uint64_t)wp_getpid());
    wp_syscall(SYS_getrandom, &seed, sizeof seed, GRND_NONBLOCK);
    return seed >> 15 | 1;
}

static struct wp_collector *create(const struct wp_options *options, enum wp_symbols symbols,
                                   struct wp_symbolizer *borrowed) {
    struct wp_collector *collector = calloc(1, sizeof *collector);
    if (!collector)
        return NULL;
    collector->source = (struct wp_source){source_types, source_read, name_address};
    collector->borrows_symbolizer = borrowed;
    collector->symbols = options->symbols ?: symbols;
    collector->releases_late = !borrowed && (options->symbols ?: symbols) == WP_SYMBOLS_FULL;
    pthread_mutex_init(&collector->lock, NULL);
    struct wp_totals *totals = &collector->totals;
    *totals = (struct wp_totals){
        .all = wp_profile_new(),
        .symbolizer =
            borrowed ?: wp_symbolizer_new(options->symbols ?: symbols, &options->debug_dir),
        .symbolized = 1,
        .run = new_run(),
        .wall_hz = (uint32_t)options->wall_hz,
        .max_depth = (uint32_t)options->max_depth,
        .max_labels = (uint32_t)options->max_labels,
        .scan_memory = options->collector_memory / 4 * SCAN_QUARTERS_OF_MEMORY,
        .budget = (size_t)WP_MIN(options->collector_memory / TOTALS_PART_OF_MEMORY, SIZE_MAX),
    };
    for (size_t type = 0; totals->all && type < WP_TYPE_COUNT; type++)
        wp_profile_add_column(totals->all, wp_type_info[type].name, wp_type_info[type].unit);
    if (options->blocklist.size && (collector->blocklist = calloc(1, sizeof *options))) {
        wp_options_init(collector->blocklist);
        collector->blocklist->blocklist = options->blocklist;
    }
    if (totals->all && !totals->all->failed && totals->symbolizer &&
        (collector->blocklist || !options->blocklist.size)) {
        wp_symbolizer_set_patience(totals->symbolizer, 0);
        return collector;
    }
    wp_collector_free(collector);
    return NULL;
}

struct wp_collector *wp_collector_new(const struct wp_options *options, enum wp_symbols symbols,
                                      struct wp_collector *parent) {
    /* The parent's other threads did not come along, so a lock that one held stays held. */
    bool inherits = parent && !pthread_mutex_trylock(&parent->lock);
    return create(options, symbols, inherits ? parent->totals.symbolizer : NULL);
}

struct wp_collector *wp_collector_new_with(const struct wp_options *options,
                                           struct wp_symbolizer *symbolizer) {
    return create(options, WP_SYMBOLS_AUTO, symbolizer);
}

void wp_collector_free(struct wp_collector *collector) {
    if (!collector)
        return;
    struct wp_totals *totals = &collector->totals;
    for (size_t i = 0; i < collector->totals.readers.count; i++)
        wp_store_reader_free(collector->totals.readers.items[i]);
    wp_totals_free(totals);
    if (collector->borrows_symbolizer)
        wp_symbolizer_release_idle(totals->symbolizer);
    else
        wp_symbolizer_free(totals->symbolizer);
    free(collector->blocklist);
    free(collector);
}

struct wp_source *wp_collector_source(struct wp_collector *collector) {
    return &collector->source;
}

static int add(struct wp_collector *collector, const void *region, bool is_folded, size_t size,
               pid_t pid, int executable, struct wp_store_reader **reader, struct wp_error *error) {
    struct wp_snapshot snapshot;
    int result = wp_snapshot_open(&snapshot, region, size, error);
    if (result)
        return result;
    struct wp_store_reader *fresh = calloc(1, sizeof *fresh);
    enter(collector);
    if (fresh)
        *fresh = (struct wp_store_reader){.totals = &collector->totals,
                                          .snapshot = snapshot,
                                          .first_page = is_folded ? region : NULL,
                                          .pid = pid,
                                          .offered = executable};
    if (fresh && wp_vec_reserve(&collector->totals.readers, 1) && wp_store_reader_unfold(fresh)) {
        wp_store_reader_begin(fresh);
        wp_store_reader_fold(fresh);
        *reader = collector->totals.readers.items[collector->totals.readers.count++] = fresh;
    } else {
        free(fresh);
        result = wp_fail(error, ENOMEM, "there is not enough memory to read its samples");
    }
    leave(collector);
    return result;
}

int wp_collector_add(struct wp_collector *collector, const void *region, size_t size, pid_t pid,
                     int executable, struct wp_store_reader **reader, struct wp_error *error) {
    return add(collector, region, false, size, pid, executable, reader, error);
}

int wp_collector_add_shared(struct wp_collector *collector, const void *first_page, size_t size,
                            pid_t pid, int executable, struct wp_store_reader **reader,
                            struct wp_error *error) {
    return add(collector, first_page, true, size, pid, executable, reader, error);
}

static void count_missing(struct wp_totals *totals, uint64_t count, const char *cause) {
    totals->figures[WP_FIGURE_MISSING_PROCESSES] += count;
    snprintf(totals->missing_cause, sizeof totals->missing_cause, "%s", cause);
}

void wp_collector_count_missing(struct wp_collector *collector, uint64_t count, const char *cause) {
    count_missing(&enter(collector)->totals, count, cause);
    leave(collector);
}

void wp_collector_end(struct wp_collector *collector, struct wp_store_reader *reader,
                      const char *how) {
    enter(collector);
    if (wp_store_reader_unfold(reader)) {
        wp_store_reader_refresh(reader);
        wp_sleepers_catch_up(reader, true);
        wp_store_gauges_leave(reader, how);
        wp_store_reader_fold(reader);
    } else {
        count_missing(&collector->totals, 1, "there was no room to map its store; raise ulimit -v");
    }
    wp_unsampled_look(reader, true);
    wp_usage_end(reader);
    collector->totals.last_ending = wp_clock(CLOCK_REALTIME);
    for (size_t i = 0; i < collector->totals.readers.count; i++)
        if (collector->totals.readers.items[i] == reader)
            collector->totals.readers.items[i] =
                collector->totals.readers.items[--collector->totals.readers.count];
    wp_store_reader_free(reader);
    if (!collector->releases_late || wp_symbolizer_has_overdue(collector->totals.symbolizer))
        release_files(&collector->totals);
    leave(collector);
}

static bool catch_up(struct wp_store_reader *reader) {
    reader->totals->all->failed = false;
    if (!wp_store_reader_unfold(reader))
        return false;
    wp_store_reader_refresh(reader);
    wp_store_reader_fold(reader);
    wp_totals_name_locations(reader->totals);
    return !reader->totals->all->failed;
}

struct wp_growth wp_collector_watch(struct wp_collector *collector) {
    struct wp_growth growth = wp_watch_sizes(&enter(collector)->totals);
    leave(collector);
    return growth;
}

struct wp_looking wp_collector_look(struct wp_collector *collector, size_t crowd) {
    struct wp_looking looking = wp_watch_threads(&enter(collector)->totals, crowd);
    leave(collector);
    return looking;
}

void wp_collector_see_off(struct wp_collector *collector, struct wp_store_reader *reader) {
    enter(collector);
    wp_resident_watch(reader, true);
    leave(collector);
}

void wp_collector_scan_last(struct wp_collector *collector, struct wp_store_reader *reader) {
    enter(collector);
    wp_store_leaks_scan_last(reader);
    leave(collector);
}

void wp_collector_tend(struct wp_collector *collector) {
    struct wp_totals *totals = &enter(collector)->totals;
    for (size_t i = 0; i < totals->readers.count; i++) {
        struct wp_store_reader *reader = totals->readers.items[i];
        pin_new_modules(reader);
        /* So that what lost its beats is not spread over more than one round. */
        if (wp_store_beats_were_lost(reader) && wp_store_reader_unfold(reader)) {
            wp_store_reader_refresh(reader);
            wp_store_reader_fold(reader);
        }
        wp_watch_beats(reader);
        wp_unsampled_look(reader, false);
        wp_usage_look(reader);
        uint32_t unloads = reader->snapshot.store->unloads;
        if (unloads != reader->unloads_seen && catch_up(reader))
            wp_store_modules_unpin_unloaded(reader);
        reader->unloads_seen = unloads;
    }
    if (wp_symbolizer_has_idle(totals->symbolizer))
        release_files(totals);
    leave(collector);
}

void wp_collector_hold(struct wp_collector *collector, struct wp_store_reader *reader,
                       struct wp_loaded_library library) {
    enter(collector);
    if (wp_store_reader_unfold(reader)) {
        wp_store_modules_hold(reader, library.module, library.bias, library.file);
        wp_store_reader_fold(reader);
    }
    leave(collector);
}

bool wp_collector_catch_up(struct wp_collector *collector, struct wp_store_reader *reader) {
    enter(collector);
    bool ok = catch_up(reader);
    leave(collector);
    return ok;
}

static bool tables_are_large(const struct wp_totals *totals) {
    size_t counters = 0;
    for (size_t i = 0; i < totals->readers.count; i++)
        counters += totals->readers.items[i]->counters.count;
    return counters * 2 * sizeof(struct wp_read_counter) > totals->budget;
}

void wp_collector_reclaim(struct wp_collector *collector, struct wp_store_reader *reader,
                          bool (*others_catch_up)(void *context), void *context) {
    enter(collector);
    bool has_old = wp_handle_generation(reader->snapshot.store->current) > 1;
    uint32_t drained =
        has_old ? wp_store_close_oldest(&reader->snapshot, tables_are_large(&collector->totals))
                : 0;
    if (drained && catch_up(reader) && (!others_catch_up || others_catch_up(context)) &&
        wp_store_reader_unfold(reader)) {
        wp_store_wipe(&reader->snapshot, drained);
        wp_store_reader_fold(reader);
    }
    leave(collector);
}

void wp_collector_tend_on_read(struct wp_collector *collector, struct wp_store_reader *reader) {
    collector->tended = reader;
}

void wp_collector_share_memory(struct wp_collector *collector, const struct wp_options *options,
                               size_t collectors) {
    enum { LEAST_BUDGET = 512 << 10 };
    enter(collector)->totals.budget = (size_t)WP_MAX(
        options->collector_memory / TOTALS_PART_OF_MEMORY / collectors, (uint64_t)LEAST_BUDGET);
    wp_compact_if_large(&collector->totals);
    leave(collector);
}

enum wp_symbols wp_collector_symbols(const struct wp_collector *collector) {
    return collector->symbols;
}

void wp_collector_add_reaped(struct wp_collector *collector, uint64_t cpu_time, bool is_last) {
    wp_unsampled_add_reaped(&enter(collector)->totals, cpu_time, is_last);
    leave(collector);
}

void wp_collector_note_ending(struct wp_collector *collector, int wait_status) {
    wp_comments_note_ending(enter(collector)->totals.all, wait_status);
    leave(collector);
}

void wp_collector_warn(struct wp_collector *collector, const char *text) {
    enum { MOST_WARNINGS = 64 };
    enter(collector);
    if (collector->totals.all->comments.count < MOST_WARNINGS)
        wp_profile_add_comment(collector->totals.all, WP_COMMENT_WARNING "%s", text);
    leave(collector);
}

void wp_collector_set_frame_callback(struct wp_collector *collector, wick_frame_fn *callback,
                                     void *user) {
    enter(collector);
    collector->editor = (struct wp_frame_editor){callback, user};
    leave(collector);
}

void wp_collector_note_attaching(struct wp_collector *collector) {
    wp_profile_add_comment(enter(collector)->totals.all, WP_COMMENT_ATTACHED "=1");
    leave(collector);
}

void wp_collector_note_leaving(struct wp_collector *collector) {
    enter(collector)->totals.has_left = true;
    leave(collector);
}
