#include "reader/collect/store_leaks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/vocabulary.h"

static bool has_leaks_on(const struct wp_store_reader *reader) {
    return reader->snapshot.store->types_running & WICK_UNREACHABLE_SPACE;
}

static int scan(struct wp_store_reader *reader, struct wp_error *error) {
    const struct wp_store *store = reader->snapshot.store;
    struct wp_leak_request request = {reader->pid, store->start_time, reader->totals->scan_memory};
    int result = store->types_running & WP_LIVE_TABLE_TYPES & ~WICK_RESIDENT_SPACE
                     ? wp_leaks_find(&request, &reader->leaks, error)
                     : wp_fail(error, ENODATA, "it keeps no live heap; add heap to its types");
    reader->has_leaks = !result;
    return result ? wp_fail(error, -result, "%s (%d) was not scanned for leaks: %s",
                            reader->program, (int)reader->pid, error->text)
                  : 0;
}

static void count(struct wp_leak_reading *reading, struct wp_leak_figures figures) {
    reading->scans++;
    reading->figures.pause = WP_MAX(reading->figures.pause, figures.pause);
    reading->figures.samples += figures.samples;
    reading->figures.alone += figures.alone;
}

static bool is_chosen(struct wp_process_choice choice, pid_t pid) {
    return !choice.includes || choice.includes(pid, choice.context);
}

static void scan_running(struct wp_totals *totals, struct wp_process_choice choice, uint32_t types,
                         struct wp_leak_reading *reading) {
    for (size_t i = 0; i < totals->readers.count; i++) {
        struct wp_store_reader *reader = totals->readers.items[i];
        if (!is_chosen(choice, reader->pid) || reader->snapshot.store->ending == WP_EXECUTING)
            continue;
        bool is_wanted =
            (types & WP_READ_SCAN_ANY) || ((types & WP_READ_SCAN) && has_leaks_on(reader));
        struct wp_error error;
        int result = is_wanted && !reader->had_last_scan ? scan(reader, &error) : 0;
        if (result && !reading->failures++)
            reading->result = result, reading->error = error;
        if (reader->has_leaks)
            count(reading, reader->leaks.figures);
    }
}

int wp_store_leaks_begin_read(struct wp_totals *totals, struct wp_process_choice choice,
                              const struct wp_cursor *cursor, uint32_t *types,
                              struct wp_leak_reading *reading, struct wp_error *error) {
    *reading = (struct wp_leak_reading){0};
    for (size_t i = 0; i < totals->readers.count; i++)
        totals->types_ever |= wp_types_shown(totals->readers.items[i]->snapshot.store->types_ever);
    reading->types_ever = totals->types_ever;
    if (!(*types & WICK_UNREACHABLE_SPACE))
        return 0;
    scan_running(totals, choice, *types, reading);
    for (size_t i = 0; (*types & WP_READ_ENDED) && i < totals->remains.count; i++) {
        const struct wp_remains *remains = &totals->remains.items[i];
        if (remains->was_scanned && remains->number >= wp_cursor_passed(cursor)->remains &&
            is_chosen(choice, remains->pid))
            count(reading, remains->scan);
    }
    if (reading->scans) {
        totals->types_ever |= WICK_UNREACHABLE_SPACE;
        return 0;
    }
    if (reading->result &&
        ((*types & WP_READ_SCAN_ANY) || (*types & WP_EVERY_TYPE) == WICK_UNREACHABLE_SPACE))
        return wp_fail(error, -reading->result, "%s", reading->error.text);
    if (*types & totals->types_ever & ~WICK_UNREACHABLE_SPACE)
        *types &= ~WICK_UNREACHABLE_SPACE;
    return 0;
}

static void describe(const struct wp_leak_reading *reading, struct wp_profile *profile) {
    enum { NOTABLE_PART = 10 };
    if (reading->failures > 1)
        wp_profile_add_comment(profile, WP_COMMENT_WARNING "%s. Nor were %" PRIu64 " more.",
                               reading->error.text, reading->failures - 1);
    else if (reading->failures)
        wp_profile_add_comment(profile, WP_COMMENT_WARNING "%s.", reading->error.text);
    if (!reading->scans) {
        if (wp_profile_find_column(profile, wp_type_info[WP_UNREACHABLE_SPACE].name) >= 0)
            wp_profile_add_comment(
                profile, WP_COMMENT_WARNING
                "This profile holds no scan for leaks, so it says nothing of them. "
                "One is made at exit, and by `wickprof dump PID -t leaks`.");
        return;
    }
    wp_profile_add_comment(profile, WP_COMMENT_LEAK_SCANS "=%" PRIu64, reading->scans);
    wp_profile_add_comment(profile, WP_COMMENT_LEAK_SAMPLES "=%" PRIu64, reading->figures.samples);
    wp_profile_add_comment(profile, WP_COMMENT_LEAK_PAUSE "=%" PRIu64, reading->figures.pause);
    if (reading->figures.alone > reading->figures.samples / NOTABLE_PART + 1)
        wp_profile_add_comment(
            profile, WP_COMMENT_WARNING
            "The scan for leaks could not tell this allocator's blocks apart, so it "
            "misses leaked blocks that point to each other; heap_rate=1 finds most.");
}

void wp_store_leaks_end_read(struct wp_totals *totals, const struct wp_leak_reading *reading,
                             struct wp_profile *profile) {
    if (!(reading->types_ever & WICK_UNREACHABLE_SPACE))
        totals->types_ever &= ~WICK_UNREACHABLE_SPACE;
    for (size_t i = 0; i < totals->readers.count; i++) {
        struct wp_store_reader *reader = totals->readers.items[i];
        if (reader->had_last_scan)
            continue;
        free(reader->leaks.blocks.items);
        reader->leaks = (struct wp_leaks){0};
        reader->has_leaks = false;
    }
    if (profile)
        describe(reading, profile);
}

static void warn(struct wp_totals *totals, const char *text) {
    enum { MOST_WARNINGS = 16 };
    if (totals->all->comments.count < MOST_WARNINGS)
        wp_profile_add_comment(totals->all, WP_COMMENT_WARNING "%s.", text);
}

void wp_store_leaks_scan_last(struct wp_store_reader *reader) {
    struct wp_error error;
    if (!has_leaks_on(reader) || reader->had_last_scan)
        return;
    reader->had_last_scan = true;
    if (scan(reader, &error))
        warn(reader->totals, error.text);
}

void wp_store_leaks_leave(struct wp_store_reader *reader, struct wp_remains *remains) {
    remains->was_scanned = reader->has_leaks;
    remains->scan = reader->leaks.figures;
    if (!has_leaks_on(reader) || reader->had_last_scan || !strcmp(remains->how, "exec"))
        return;
    struct wp_error text;
    wp_fail(&text, 0,
            "%s ended (%s) before it could be scanned for leaks; use `wickprof dump PID -t leaks` "
            "while it runs",
            reader->program, remains->how);
    warn(reader->totals, text.text);
}
