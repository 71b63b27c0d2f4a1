#include "pprof/timeline.h"

#include "pprof/outline.h"

static bool link_last(struct wp_profile *profile, size_t position) {
    struct wp_moment *moment = &profile->moments.items[position];
    if (!wp_vec_extend_to(&profile->latest_moments, (size_t)moment->sample + 1))
        return false;
    moment->earlier = profile->latest_moments.items[moment->sample];
    profile->latest_moments.items[moment->sample] = (uint32_t)position + 1;
    return true;
}

/* Joining must lose next to nothing: the two are close, or one sleep goes on. */
static bool join(struct wp_moment *known, const struct wp_moment *fresh) {
    enum { CLOSE = 8 * WP_MOMENT_GRAIN };
    int64_t from = WP_MIN(known->from, fresh->from), until = WP_MAX(known->until, fresh->until);
    bool goes_on = known->until == fresh->from && known->value == known->until - known->from &&
                   fresh->value == fresh->until - fresh->from;
    int64_t sum;
    if ((until - from > CLOSE && !goes_on) ||
        __builtin_add_overflow(known->value, fresh->value, &sum))
        return false;
    known->from = from, known->until = until, known->value = sum;
    return true;
}

void wp_moment_add(struct wp_profile *profile, const int64_t *value, struct wp_time_range when,
                   int64_t amount) {
    enum { MOST_COMPARED = 4 };
    if (amount <= 0 || when.until <= WP_MOMENT_GRAIN)
        return;
    uint32_t sample = wp_sample_of_value(profile, value), compared = 0;
    struct wp_moment fresh = {.sample = sample,
                              .column = (uint32_t)(value - wp_sample_values(profile, sample)),
                              .from = WP_MIN(WP_MAX(when.from, 0), when.until - WP_MOMENT_GRAIN),
                              .until = when.until,
                              .value = amount};
    WP_EACH_MOMENT (known, profile, sample) {
        if (known->column == fresh.column && join((struct wp_moment *)known, &fresh))
            return;
        if (known->column == fresh.column || ++compared == MOST_COMPARED)
            break;
    }
    profile->failed |=
        !wp_vec_push(&profile->moments, fresh) || !link_last(profile, profile->moments.count - 1);
}

int64_t wp_moment_part(const struct wp_moment *moment, struct wp_time_range range) {
    struct wp_time_range part = wp_moment_within(moment, range);
    if (part.from == moment->from && part.until == moment->until)
        return moment->value;
    if (part.until <= part.from)
        return 0;
    double share = (double)(part.until - part.from) / (double)(moment->until - moment->from);
    return (int64_t)WP_MIN((double)moment->value * share + 0.5, (double)(INT64_MAX / 2));
}

void wp_moments_relink(struct wp_profile *profile) {
    size_t kept = 0;
    profile->latest_moments.count = 0;
    for (size_t i = 0; i < profile->moments.count; i++) {
        if (profile->moments.items[i].value <= 0)
            continue;
        profile->moments.items[kept] = profile->moments.items[i];
        profile->failed |= !link_last(profile, kept++);
    }
    profile->moments.count = kept;
}

static void scale_column(struct wp_profile *profile, size_t column) {
    double total = 0, timed = 0, so_far = 0;
    struct wp_moment *moments = profile->moments.items;
    for (size_t sample = 0; sample < profile->samples.count; sample++)
        total += (double)wp_sample_values(profile, sample)[column];
    for (size_t i = 0; i < profile->moments.count; i++)
        timed += moments[i].column == column ? (double)moments[i].value : 0;
    int64_t given = 0;
    for (size_t i = 0; timed > 0 && i < profile->moments.count; i++) {
        if (moments[i].column != column)
            continue;
        so_far += (double)moments[i].value;
        int64_t due = (int64_t)WP_MIN(WP_MAX(total, 0.0) * (so_far / timed) + 0.5, 0x1p62);
        moments[i].value = due - given;
        given = due;
    }
}

void wp_timeline_settle(struct wp_profile *profile) {
    struct wp_time_range span = {profile->time_nanos, wp_profile_end(profile)};
    span.until = WP_MAX(span.until, span.from + WP_MOMENT_GRAIN);
    for (size_t i = 0; i < profile->moments.count; i++) {
        struct wp_moment *moment = &profile->moments.items[i];
        int64_t value = wp_sample_values(profile, moment->sample)[moment->column];
        struct wp_time_range part = wp_moment_within(moment, span);
        /* A wait counts whole where it ends. It keeps its start, or it would seem many threads'. */
        if (value <= 0 || part.until <= part.from) {
            moment->value = 0;
        } else if (moment->until > span.until || moment->value > value) {
            moment->value = wp_moment_part(moment, span);
            moment->from = part.from, moment->until = part.until;
        }
    }
    for (size_t column = 0; profile->moments.count && column < profile->column_count; column++)
        scale_column(profile, column);
    wp_moments_relink(profile);
}

void wp_level_add(struct wp_profile *profile, struct wp_level level) {
    size_t count = profile->levels.count;
    if (level.time > (count ? profile->levels.items[count - 1].time : 0) && level.bytes >= 0)
        profile->failed |= !wp_vec_push(&profile->levels, level);
}

void wp_levels_copy(struct wp_profile *to, const struct wp_profile *from,
                    struct wp_time_range range) {
    const struct wp_level *levels = from->levels.items;
    to->levels.count = 0;
    for (size_t i = 0; i < from->levels.count && levels[i].time < range.until; i++)
        if (i + 1 == from->levels.count || levels[i + 1].time > range.from)
            wp_level_add(to,
                         (struct wp_level){WP_MAX(levels[i].time, range.from), levels[i].bytes});
}
