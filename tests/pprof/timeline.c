#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "pprof/codec.h"
#include "pprof/merge.h"
#include "reader/analysis/measures.h"
#include "reader/analysis/time_cut.h"

#define START (INT64_C(1790000000) * WP_SECOND)
#define DAY (86400 * WP_SECOND)

static struct wp_profile *begin(int64_t start, int64_t length) {
    struct wp_profile *profile = wp_profile_new();
    wp_profile_add_column(profile, "cpu", "nanoseconds");
    profile->time_nanos = start;
    profile->duration_nanos = length;
    return profile;
}

static void run(struct wp_profile *profile, unsigned function, int64_t from, int64_t length) {
    char name[16];
    int size = snprintf(name, sizeof name, "f%u", function);
    uint32_t frame = wp_profile_add_named_location(profile, name, (size_t)size);
    int64_t *value = wp_profile_add_sample(profile, &frame, 1, NULL, 0);
    *value += length;
    wp_moment_add(profile, value, (struct wp_time_range){from, from + length}, length);
    wp_timeline_thin(profile, WP_MOST_MOMENTS, 2);
}

static int64_t timed_total(const struct wp_profile *profile, struct wp_time_range range) {
    int64_t total = 0;
    for (size_t i = 0; i < profile->moments.count; i++)
        total += wp_moment_part(&profile->moments.items[i], range);
    return total;
}

static double share_of_first(const struct wp_profile *profile) {
    int64_t value = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t function = wp_location_lines(profile, wp_sample_frames(profile, i)[0])->function;
        if (profile->functions.items[function].name == wp_profile_find_string(profile, "f0"))
            value += wp_sample_values(profile, i)[0];
    }
    return (double)value / (double)wp_column_total(profile, 0);
}

static struct wp_profile *stored(const struct wp_profile *profile, size_t *size) {
    struct wp_buffer bytes = {0};
    struct wp_profile *copy;
    cr_assert_eq(wp_profile_encode(profile, false, &bytes, NULL), 0);
    cr_assert_eq(wp_profile_decode(bytes.data, bytes.size, &copy, NULL), 0);
    *size = bytes.size;
    wp_buffer_free(&bytes);
    return copy;
}

static double first_share_in(const struct wp_profile *profile, int64_t from, int64_t length) {
    struct wp_profile *cut = stored(profile, &(size_t){0});
    cr_assert_eq(wp_time_cut(&cut, (struct wp_time_range){from, from + length}, NULL), 0);
    double share = share_of_first(cut);
    wp_profile_free(cut);
    return share;
}

Test(timeline, a_month_fits_and_keeps_its_total_and_its_phases) {
    enum { STEPS = 200000 };
    const int64_t month = 30 * DAY, step = month / STEPS;
    struct wp_profile *profile = begin(START, month);
    uint64_t random = 1;
    for (int64_t i = 0; i < STEPS; i++) {
        bool is_second_week = i * step >= 7 * DAY && i * step < 14 * DAY;
        run(profile, is_second_week ? 0 : 1 + wp_random_below(&random, 5000), START + i * step,
            1 + (int64_t)(wp_random(&random) % (uint64_t)step));
        wp_level_add(profile, (struct wp_level){START + i * step, i == 999 ? 1 << 30 : 1 << 20});
        wp_levels_thin(profile, 2);
    }
    size_t with_axis, without;
    struct wp_profile *copy = stored(profile, &with_axis);
    cr_expect_eq(timed_total(copy, WP_ALL_TIME), wp_column_total(profile, 0));
    cr_expect_gt(first_share_in(copy, START + 8 * DAY, 5 * DAY), 0.95);
    cr_expect_lt(first_share_in(copy, START + 16 * DAY, 14 * DAY), 0.01);
    int64_t highest = 0;
    for (size_t i = 0; i < copy->levels.count; i++)
        highest = WP_MAX(highest, copy->levels.items[i].bytes);
    cr_expect_eq(highest, 1 << 30);
    profile->moments.count = profile->latest_moments.count = profile->levels.count = 0;
    wp_profile_free(stored(profile, &without));
    cr_expect_leq(with_axis - without, 100000);
    wp_profile_free(copy);
    wp_profile_free(profile);
}

Test(timeline, a_short_spell_stands_out_among_many_stacks) {
    const int64_t length = 60 * WP_SECOND, spell = 20 * WP_SECOND + 130 * WP_MILLISECOND;
    struct wp_profile *profile = begin(START, length);
    uint64_t random = 2;
    for (int64_t at = 0; at < length; at += WP_MILLISECOND) {
        bool is_in_spell = at >= spell && at < spell + 400 * WP_MILLISECOND;
        run(profile, is_in_spell ? 0 : 1 + wp_random_below(&random, 3000), START + at,
            WP_MILLISECOND);
    }
    cr_expect_gt(first_share_in(profile, START + spell, 400 * WP_MILLISECOND), 0.8);
    wp_profile_free(profile);
}

Test(timeline, the_draw_is_fair) {
    const int64_t length = 100 * WP_SECOND;
    struct wp_profile *profile = begin(START, length);
    uint64_t random = 3;
    for (int64_t at = 0; at < length; at += WP_MILLISECOND)
        run(profile, wp_random_below(&random, 20) ? 1 + wp_random_below(&random, 3000) : 0,
            START + at, WP_MILLISECOND);
    cr_expect_lt(fabs(first_share_in(profile, START, length) - share_of_first(profile)), 0.015);
    wp_profile_free(profile);
}

Test(timeline, a_wait_from_before_the_start_counts_whole_and_stays_one_thread) {
    struct wp_profile *profile = begin(START, 2 * WP_SECOND);
    run(profile, 0, START - 9 * WP_SECOND, 10 * WP_SECOND);
    wp_timeline_settle(profile);
    struct wp_profile *copy = stored(profile, &(size_t){0});
    struct wp_time_range first = {START, START + WP_SECOND / 2};
    cr_expect_eq(timed_total(copy, first), WP_SECOND / 2);
    cr_assert_eq(wp_time_cut(&copy, first, NULL), 0);
    cr_expect_eq(wp_column_total(copy, 0), 9 * WP_SECOND + WP_SECOND / 2);
    cr_expect_eq(timed_total(copy, first), WP_SECOND / 2);
    wp_profile_free(copy);
    wp_profile_free(profile);
}

Test(timeline, a_merge_keeps_each_part_in_its_time) {
    struct wp_merge merge = {0};
    for (unsigned i = 0; i < 3; i++) {
        struct wp_profile *part = begin(START + i * WP_SECOND, WP_SECOND);
        run(part, (i + 2) % 3, part->time_nanos, WP_SECOND);
        wp_level_add(part, (struct wp_level){part->time_nanos, 1024});
        cr_assert_eq(wp_merge_add(&merge, part, NULL), 0);
        wp_profile_free(part);
    }
    cr_expect_eq(first_share_in(merge.sum, START + WP_SECOND, WP_SECOND), 1.0);
    cr_expect_eq(first_share_in(merge.sum, START, 2 * WP_SECOND), 0.5);
    cr_expect_eq(merge.sum->levels.count, 3);
    wp_merge_free(&merge);
}
