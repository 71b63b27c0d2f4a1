#include "reader/collect/store_beats.h"

#include "reader/collect/store_counters.h"

bool wp_store_beats_are_pressing(const struct wp_store_reader *reader) {
    return reader->snapshot.store->beat_head - reader->beats.read >
           reader->snapshot.extents.beat_capacity / 4;
}

bool wp_store_beats_were_lost(const struct wp_store_reader *reader) {
    return reader->beats.gap.from || reader->snapshot.store->beat_head - reader->beats.read >
                                         reader->snapshot.extents.beat_capacity;
}

static void place(struct wp_store_reader *reader, struct wp_read_counter *counter,
                  const uint64_t values[2], struct wp_time_range when) {
    for (size_t i = 0; i < 2; i++) {
        uint64_t amount = WP_MIN(values[i], counter->seen[i] - counter->placed[i]);
        counter->placed[i] += amount;
        for (uint32_t types = amount ? counter->types[i] : 0; types; types &= types - 1)
            wp_totals_place(reader->totals, counter->sample, __builtin_ctz(types), when,
                            wp_bounded(amount));
    }
}

static bool is_behind(const struct wp_read_counter *counter, const struct wp_snapshot_beat *beat) {
    return !counter || counter->seen[0] - counter->placed[0] < beat->values[0] ||
           counter->seen[1] - counter->placed[1] < beat->values[1];
}

static void note_gap(struct wp_store_reader *reader, int64_t until) {
    struct wp_read_beats *beats = &reader->beats;
    beats->gap.from = beats->gap.from ?: beats->latest ?: (int64_t)reader->start_time;
    beats->gap.until = until;
}

void wp_store_beats_read(struct wp_store_reader *reader, uint64_t head) {
    struct wp_read_beats *beats = &reader->beats;
    uint32_t capacity = reader->snapshot.extents.beat_capacity;
    uint64_t unread = head > beats->read ? head - beats->read : 0;
    int64_t now = (int64_t)wp_clock(CLOCK_REALTIME);
    bool has_lost = unread > capacity || !capacity;
    for (uint64_t back = WP_MIN(unread, capacity); back; back--) {
        struct wp_snapshot_beat beat;
        if (!wp_snapshot_beat(&reader->snapshot, head - back, &beat)) {
            has_lost = true;
            continue;
        }
        int64_t until = WP_MIN(wp_bounded(beat.until), now);
        if (has_lost)
            note_gap(reader, until);
        has_lost = false;
        beats->latest = until;
        if (is_behind(wp_store_counters_find(reader, beat.counter), &beat) &&
            !wp_store_reader_is_finished_with(reader, beat.counter))
            wp_store_counters_read(reader, beat.counter);
        struct wp_read_counter *counter = wp_store_counters_find(reader, beat.counter);
        if (counter)
            place(reader, counter, beat.values,
                  (struct wp_time_range){until - (int64_t)beat.length, until});
    }
    if (has_lost)
        note_gap(reader, now);
    beats->read += unread;
    beats->latest = now;
}

void wp_store_beats_spread_the_rest(struct wp_store_reader *reader, int64_t began) {
    struct wp_read_beats *beats = &reader->beats;
    struct wp_time_range when =
        beats->gap.from ? beats->gap : (struct wp_time_range){began, beats->latest};
    for (size_t i = 0; i < reader->counters.count; i++)
        place(reader, &reader->counters.items[i], reader->counters.items[i].seen, when);
    beats->gap = (struct wp_time_range){0};
}
