/* Makes a time axis fit. Time is cut into slots that widen with age. Within a slot, a sample's
 * moments are joined, and if there are still too many the small ones are drawn by their weight. So
 * each slot keeps its exact total. */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "pprof/timeline.h"

enum { NARROWEST_BITS = 23 }; /* a slot is at least 8 ms */
enum { MOMENTS_FOR_EACH_SLOT = 4 };

/* A slot is about its age over `fineness` wide, and begins at a multiple of its width. */
struct grid {
    int64_t now, fineness;
};

static int bits_for(int64_t width) {
    return width >> NARROWEST_BITS ? 64 - __builtin_clzll((uint64_t)width - 1) : NARROWEST_BITS;
}

static int bits_at(struct grid grid, int64_t time) {
    return WP_MIN(bits_for((grid.now - time) / grid.fineness), 62);
}

static size_t count_slots(struct grid grid, int64_t oldest) {
    size_t count = 1;
    for (int64_t time = grid.now; time > oldest; count++)
        time -= INT64_C(1) << bits_at(grid, time);
    return count;
}

static struct grid choose_grid(struct wp_time_range span, size_t most_slots) {
    struct grid grid = {span.until, (int64_t)most_slots};
    while (grid.fineness > 1 && count_slots(grid, span.from) > most_slots)
        grid.fineness = grid.fineness * 3 / 4;
    return grid;
}

struct placed {
    struct wp_moment moment;
    int64_t slot; /* where it begins */
    int bits;
    bool is_long; /* it is longer than the slots of its age, so it is in one that suits it */
};

static bool share_slot(const struct placed *a, const struct placed *b) {
    return a->slot == b->slot && a->bits == b->bits && a->is_long == b->is_long;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_slot(const void *left, const void *right) {
    const struct placed *a = left, *b = right;
    return ORDER(a->slot, b->slot)                         ?: ORDER(a->bits, b->bits)
           ?: ORDER(a->is_long, b->is_long)                ?: ORDER(a->moment.sample, b->moment.sample)
           ?: ORDER(a->moment.from, b->moment.from);
}

static struct placed place(struct grid grid, struct wp_moment moment) {
    int64_t length = moment.until - moment.from, middle = moment.from + length / 2;
    int by_age = bits_at(grid, middle), bits = WP_MIN(WP_MAX(by_age, bits_for(length)), 62);
    return (struct placed){moment, middle >> bits << bits, bits, bits > by_age};
}

static int64_t sum_of(int64_t a, int64_t b) {
    return b > INT64_MAX - a ? INT64_MAX : a + b;
}

/* What is joined stays inside its slot, or it would move to a wider one each time. */
static size_t join_neighbours(struct placed *all, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct placed *last = kept ? &all[kept - 1] : NULL;
        if (!last || last->is_long || !share_slot(last, &all[i]) ||
            last->moment.sample != all[i].moment.sample) {
            all[kept++] = all[i];
            continue;
        }
        struct wp_moment *joined = &last->moment;
        int64_t until = WP_MAX(joined->until, all[i].moment.until);
        joined->from = WP_MAX(joined->from, last->slot);
        joined->until = last->slot + WP_MIN(until - last->slot, INT64_C(1) << last->bits);
        joined->until = WP_MAX(joined->until, joined->from + 1);
        joined->value = sum_of(joined->value, all[i].moment.value);
    }
    return kept;
}

static size_t slot_end(const struct placed *all, size_t count, size_t first) {
    size_t end = first + 1;
    while (end < count && share_slot(&all[first], &all[end]))
        end++;
    return end;
}

static size_t count_kept(const struct placed *all, size_t count, size_t for_each_slot) {
    size_t kept = 0;
    for (size_t first = 0, end; first < count; first = end)
        kept += WP_MIN((end = slot_end(all, count, first)) - first, for_each_slot);
    return kept;
}

/* Those that weigh more than an even share of the rest stay as they are. One of the rest is drawn
 * for each share, and stands for it. */
static void draw(struct placed *slot, size_t count, size_t room, uint64_t *random) {
    int64_t share = INT64_MAX, light = 0;
    size_t places = room;
    for (bool has_changed = true; has_changed;) {
        size_t heavy = 0;
        light = 0;
        for (size_t i = 0; i < count; i++) {
            heavy += slot[i].moment.value > share;
            light = sum_of(light, slot[i].moment.value > share ? 0 : slot[i].moment.value);
        }
        has_changed = heavy < room && (share == INT64_MAX || room - heavy < places);
        places = WP_MAX(room - WP_MIN(heavy, room), (size_t)1);
        if (has_changed)
            share = light / (int64_t)places + 1;
    }
    double step = (double)light / (double)places;
    double next = step * (double)(wp_random(random) >> 11) * 0x1p-53, passed = 0;
    struct wp_moment *last = NULL;
    for (size_t i = 0; i < count; i++) {
        struct wp_moment *moment = &slot[i].moment;
        if (moment->value > share)
            continue;
        passed += (double)moment->value;
        for (moment->value = 0; places && next < passed; next += step) {
            int64_t taken = light / (int64_t)places--;
            moment->value += taken;
            light -= taken;
        }
        last = moment->value || !last ? moment : last;
    }
    if (last)
        last->value += light;
}

static void thin_column(struct wp_profile *profile, uint32_t column, size_t quota,
                        struct placed *all) {
    struct wp_moment *moments = profile->moments.items;
    struct wp_time_range span = {INT64_MAX, 0};
    for (size_t i = 0; i < profile->moments.count; i++)
        if (moments[i].column == column)
            span = (struct wp_time_range){WP_MIN(span.from, moments[i].from),
                                          WP_MAX(span.until, moments[i].until)};
    struct grid grid = choose_grid(span, quota / MOMENTS_FOR_EACH_SLOT + 1);
    size_t count = 0, others = 0;
    for (size_t i = 0; i < profile->moments.count; i++) {
        if (moments[i].column == column)
            all[count++] = place(grid, moments[i]);
        else
            moments[others++] = moments[i];
    }
    qsort(all, count, sizeof *all, by_slot);
    count = join_neighbours(all, count);
    size_t room = 1;
    for (size_t step = (size_t)1 << 16; step; step /= 2)
        room += count_kept(all, count, room + step) <= quota ? step : 0;
    uint64_t random = (uint64_t)span.until + column;
    for (size_t first = 0, end; first < count; first = end)
        if ((end = slot_end(all, count, first)) - first > room)
            draw(all + first, end - first, room, &random);
    for (size_t i = 0; i < count; i++)
        if (all[i].moment.value)
            moments[others++] = all[i].moment;
    profile->moments.count = others;
}

/* A count only stands beside a time or a size, so it can be coarser. */
static size_t claim_of(const struct wp_profile *profile, size_t column) {
    return strcmp(wp_profile_string(profile, profile->columns[column].unit), "count") ? 3 : 1;
}

static size_t count_with(const struct wp_profile *profile, const size_t *counts, size_t unit) {
    size_t kept = 0;
    for (size_t column = 0; column < profile->column_count; column++)
        kept += WP_MIN(counts[column], unit * claim_of(profile, column));
    return kept;
}

void wp_timeline_thin(struct wp_profile *profile, size_t most, unsigned slack) {
    if (profile->moments.count <= slack * most)
        return;
    size_t counts[WP_MAX_COLUMNS] = {0}, unit = 1;
    for (size_t i = 0; i < profile->moments.count; i++)
        counts[profile->moments.items[i].column]++;
    for (size_t step = (size_t)1 << 16; step; step /= 2)
        unit += count_with(profile, counts, unit + step) <= most ? step : 0;
    struct placed *all = malloc(profile->moments.count * sizeof *all);
    profile->failed |= !all;
    for (uint32_t column = 0; all && column < profile->column_count; column++)
        if (counts[column] > unit * claim_of(profile, column))
            thin_column(profile, column, unit * claim_of(profile, column), all);
    free(all);
    wp_moments_relink(profile);
}

/* Each slot keeps its highest level and its last, so that neither a spike nor its end is lost. */
void wp_levels_thin(struct wp_profile *profile, unsigned slack) {
    struct wp_level *levels = profile->levels.items;
    size_t count = profile->levels.count, kept = 0;
    if (count <= (size_t)slack * WP_MOST_LEVELS)
        return;
    struct grid grid = choose_grid((struct wp_time_range){levels[0].time, levels[count - 1].time},
                                   WP_MOST_LEVELS / 2 - 64);
    for (size_t first = 0, last; first < count; first = last + 1) {
        int bits = bits_at(grid, levels[first].time);
        size_t highest = last = first;
        while (last + 1 < count && levels[last + 1].time >> bits == levels[first].time >> bits)
            highest = levels[++last].bytes > levels[highest].bytes ? last : highest;
        if (highest != last)
            levels[kept++] = levels[highest];
        levels[kept++] = levels[last];
    }
    profile->levels.count = kept;
}
