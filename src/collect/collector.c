#include "collect/collector.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "collect/extract.h"
#include "collect/feed.h"
#include "collect/unsampled.h"
#include "pprof/vocabulary.h"
#include "view/view.h"

#define DOWNLOAD_PATIENCE (3 * WP_SECOND)

struct wp_collector {
    struct wp_source source; /* first, so that a source is its collector */
    pthread_mutex_t lock;
    struct wp_tally tally;
    WP_VEC(struct wp_feed *) feeds;
    struct wp_frame_editor editor;
    bool borrows_symbolizer;
    bool
        releases_late; /* a program that runs again and again would have its DWARF read each time */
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

static void refresh(struct wp_collector *collector) {
    struct wp_tally *tally = &collector->tally;
    for (size_t sample = 0; sample < tally->all->samples.count; sample++) {
        int64_t *values = wp_sample_values(tally->all, sample);
        for (uint32_t gauges = WP_GAUGE_TYPES; gauges; gauges &= gauges - 1)
            values[__builtin_ctz(gauges)] = 0;
    }
    tally->sleepers.count = 0;
    for (size_t i = 0; i < collector->feeds.count; i++) {
        struct wp_feed *feed = collector->feeds.items[i];
        if (!wp_feed_unfold(feed)) {
            tally->all->failed = true;
            continue;
        }
        wp_feed_refresh(feed);
        wp_feed_add_gauges(feed);
        wp_feed_fold(feed);
    }
}

static void name_new_locations(struct wp_tally *tally) {
    if (!tally->all->failed && !wp_symbolize(tally->symbolizer, tally->all, tally->symbolized))
        tally->symbolized = (uint32_t)tally->all->locations.count;
}

static void release_files(struct wp_tally *tally) {
    name_new_locations(tally);
    wp_symbolizer_release_idle(tally->symbolizer);
}

static void source_types(struct wp_source *source, uint32_t *ever, uint32_t *running) {
    struct wp_collector *collector = enter(source);
    *ever = collector->tally.types_ever;
    *running = 0;
    for (size_t i = 0; i < collector->feeds.count; i++) {
        const struct wp_store *store = collector->feeds.items[i]->snapshot.store;
        *ever |= store->types_ever & WICK_ALL;
        *running |= store->types_running & WICK_ALL;
    }
    leave(collector);
}

static int source_read(struct wp_source *source, struct wp_cursor *cursor, uint32_t types,
                       struct wp_profile **profile, struct wp_error *error) {
    struct wp_collector *collector = enter(source);
    struct wp_tally *tally = &collector->tally;
    tally->all->failed = false; /* what could not be added last time is tried again */
    wp_symbolizer_set_patience(tally->symbolizer,
                               types & WP_READ_PATIENTLY ? DOWNLOAD_PATIENCE : 0);
    if (wp_symbolizer_catch_up(tally->symbolizer))
        tally->symbolized = 1;
    refresh(collector);
    if (!(types & WP_READ_ADDRESSES))
        name_new_locations(tally);
    wp_symbolizer_set_patience(tally->symbolizer, 0);
    *profile = tally->all->failed ? NULL : wp_extract(tally, cursor, types, &collector->editor);
    leave(collector);
    if (!*profile)
        return wp_fail(error, ENOMEM, "there is not enough memory to make the profile");
    int result = collector->blocklist ? wp_view_filter(profile, collector->blocklist, error) : 0;
    if (result) {
        wp_profile_free(*profile);
        *profile = NULL;
    }
    return result;
}

static bool name_address(struct wp_source *source, uint64_t address, struct wp_buffer *name) {
    struct wp_collector *collector = enter(source);
    struct wp_profile *all = collector->tally.all, *one = wp_profile_new();
    for (size_t i = 0; i < collector->feeds.count; i++)
        wp_feed_pin_modules(collector->feeds.items[i]);
    bool found = false;
    for (size_t i = 1; one && !found && i < all->mappings.count; i++) {
        struct wp_mapping mapping = all->mappings.items[i];
        if (!mapping.start || address < mapping.start || address >= mapping.limit)
            continue;
        mapping.file = wp_profile_add_string(one, wp_profile_string(all, mapping.file));
        mapping.build_id = wp_profile_add_string(one, wp_profile_string(all, mapping.build_id));
        uint32_t location =
            wp_profile_add_location(one, wp_profile_add_mapping(one, &mapping), address, NULL, 0);
        wp_symbolize(collector->tally.symbolizer, one, 1);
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

static struct wp_collector *create(const struct wp_options *options, enum wp_symbols symbols,
                                   struct wp_symbolizer *borrowed) {
    struct wp_collector *collector = calloc(1, sizeof *collector);
    if (!collector)
        return NULL;
    collector->source = (struct wp_source){source_types, source_read, name_address};
    collector->borrows_symbolizer = borrowed;
    collector->releases_late = !borrowed && (options->symbols ?: symbols) == WP_SYMBOLS_FULL;
    pthread_mutex_init(&collector->lock, NULL);
    struct wp_tally *tally = &collector->tally;
    *tally = (struct wp_tally){
        .all = wp_profile_new(),
        .symbolizer =
            borrowed ?: wp_symbolizer_new(options->symbols ?: symbols, &options->debug_dir),
        .symbolized = 1,
        .max_labels = (uint32_t)options->max_labels,
    };
    for (size_t type = 0; tally->all && type < WP_TYPE_COUNT; type++)
        wp_profile_add_column(tally->all, wp_type_info[type].name, wp_type_info[type].unit);
    if (options->blocklist.size && (collector->blocklist = calloc(1, sizeof *options))) {
        wp_options_init(collector->blocklist);
        collector->blocklist->blocklist = options->blocklist;
    }
    if (tally->all && !tally->all->failed && tally->symbolizer &&
        (collector->blocklist || !options->blocklist.size)) {
        wp_symbolizer_set_patience(tally->symbolizer, 0);
        return collector;
    }
    wp_collector_free(collector);
    return NULL;
}

struct wp_collector *wp_collector_new(const struct wp_options *options, enum wp_symbols symbols,
                                      struct wp_collector *parent) {
    /* The parent's other threads did not come along, so a lock that one held stays held. */
    bool inherits = parent && !pthread_mutex_trylock(&parent->lock);
    return create(options, symbols, inherits ? parent->tally.symbolizer : NULL);
}

struct wp_collector *wp_collector_new_with(const struct wp_options *options,
                                           struct wp_symbolizer *symbolizer) {
    return create(options, WP_SYMBOLS_AUTO, symbolizer);
}

void wp_collector_free(struct wp_collector *collector) {
    if (!collector)
        return;
    struct wp_tally *tally = &collector->tally;
    for (size_t i = 0; i < collector->feeds.count; i++)
        wp_feed_free(collector->feeds.items[i]);
    for (size_t i = 0; i < tally->remains.count; i++)
        free(tally->remains.items[i].shares.items);
    free(tally->remains.items);
    free(tally->sleepers.items);
    free(tally->events.items);
    wp_index_free(&tally->binaries);
    wp_profile_free(tally->all);
    if (collector->borrows_symbolizer)
        wp_symbolizer_release_idle(tally->symbolizer);
    else
        wp_symbolizer_free(tally->symbolizer);
    free(collector->feeds.items);
    free(collector->blocklist);
    free(collector);
}

struct wp_source *wp_collector_source(struct wp_collector *collector) {
    return &collector->source;
}

static int add(struct wp_collector *collector, const void *region, bool is_folded, size_t size,
               pid_t pid, int executable, struct wp_feed **feed, struct wp_error *error) {
    struct wp_snapshot snapshot;
    int result = wp_snapshot_open(&snapshot, region, size, error);
    if (result)
        return result;
    struct wp_feed *fresh = calloc(1, sizeof *fresh);
    enter(collector);
    if (fresh)
        *fresh = (struct wp_feed){.tally = &collector->tally,
                                  .snapshot = snapshot,
                                  .first_page = is_folded ? region : NULL,
                                  .pid = pid,
                                  .executable = executable};
    if (fresh && wp_vec_reserve(&collector->feeds, 1) && wp_feed_unfold(fresh)) {
        wp_feed_begin(fresh);
        wp_feed_fold(fresh);
        wp_feed_pin_modules(fresh);
        *feed = collector->feeds.items[collector->feeds.count++] = fresh;
    } else {
        free(fresh);
        result = wp_fail(error, ENOMEM, "there is not enough memory to read its samples");
    }
    leave(collector);
    return result;
}

int wp_collector_add(struct wp_collector *collector, const void *region, size_t size, pid_t pid,
                     int executable, struct wp_feed **feed, struct wp_error *error) {
    return add(collector, region, false, size, pid, executable, feed, error);
}

int wp_collector_add_shared(struct wp_collector *collector, const void *first_page, size_t size,
                            pid_t pid, int executable, struct wp_feed **feed,
                            struct wp_error *error) {
    return add(collector, first_page, true, size, pid, executable, feed, error);
}

static void count_missing(struct wp_tally *tally, const char *cause) {
    if (!tally->processes_missing++)
        tally->missing_cause = wp_profile_add_string(tally->all, cause);
}

void wp_collector_count_missing(struct wp_collector *collector, const char *cause) {
    count_missing(&enter(collector)->tally, cause);
    leave(collector);
}

void wp_collector_end(struct wp_collector *collector, struct wp_feed *feed, const char *how) {
    enter(collector);
    if (wp_feed_unfold(feed)) {
        wp_feed_refresh(feed);
        wp_feed_leave_remains(feed, how);
        wp_feed_fold(feed);
    } else {
        count_missing(&collector->tally, "there was no room to map its store; raise ulimit -v");
    }
    for (size_t i = 0; i < collector->feeds.count; i++)
        if (collector->feeds.items[i] == feed)
            collector->feeds.items[i] = collector->feeds.items[--collector->feeds.count];
    wp_feed_free(feed);
    if (!collector->releases_late)
        release_files(&collector->tally);
    leave(collector);
}

void wp_collector_pin_all(struct wp_collector *collector) {
    enter(collector);
    for (size_t i = 0; i < collector->feeds.count; i++)
        wp_feed_pin_modules(collector->feeds.items[i]);
    if (collector->releases_late && wp_symbolizer_has_idle(collector->tally.symbolizer))
        release_files(&collector->tally);
    leave(collector);
}

void wp_collector_add_unsampled(struct wp_collector *collector, uint64_t cpu_used) {
    enter(collector);
    refresh(collector);
    wp_unsampled_add(&collector->tally, cpu_used);
    leave(collector);
}

void wp_collector_warn(struct wp_collector *collector, const char *text) {
    enum { MOST_WARNINGS = 64 };
    enter(collector);
    if (collector->tally.all->comments.count < MOST_WARNINGS)
        wp_profile_add_comment(collector->tally.all, WP_COMMENT_WARNING "%s", text);
    leave(collector);
}

void wp_collector_set_frame_callback(struct wp_collector *collector, wick_frame_fn *callback,
                                     void *user) {
    enter(collector);
    collector->editor = (struct wp_frame_editor){callback, user};
    leave(collector);
}
