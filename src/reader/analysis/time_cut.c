#include "reader/analysis/time_cut.h"

#include <errno.h>
#include <math.h>

#include "pprof/comments.h"
#include "pprof/copy.h"
#include "pprof/outline.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/measures.h"

static void cut_span(struct wp_profile *profile, struct wp_time_range range) {
    int64_t start = WP_MAX(range.from, profile->time_nanos), end = wp_profile_end(profile);
    if (profile->duration_nanos > 0)
        end = WP_MIN(end, range.until);
    else
        end = range.until == INT64_MAX ? start : range.until;
    int64_t length = WP_MAX(end - start, 0);
    if (profile->duration_nanos <= 0 || length < profile->duration_nanos)
        profile->duration_nanos = length;
    profile->time_nanos = start;
    if (wp_comments_setting(profile, WP_COMMENT_END) > 0)
        wp_comments_set_id(profile, WP_COMMENT_END, (uint64_t)(start + length));
}

struct cutting {
    struct wp_copy copy;
    struct wp_time_range range;
    uint32_t timestamp_key;
    double timed[WP_MAX_COLUMNS]; /* what has a time, in the range or not */
    double kept[WP_MAX_COLUMNS];
    double blurred[WP_MAX_COLUMNS]; /* kept from moments that are much longer than the range */
};

static void cut_by_timestamp(struct cutting *cutting, size_t sample, int64_t time) {
    const struct wp_profile *from = cutting->copy.from;
    time = WP_MAX(time, WP_MAX(from->time_nanos, 0));
    for (size_t i = 0; i < from->column_count; i++)
        cutting->timed[i] += fabs((double)wp_sample_values(from, sample)[i]);
    if (time >= cutting->range.from && time < cutting->range.until)
        wp_copy_values(&cutting->copy, sample, wp_copy_sample(&cutting->copy, sample));
}

/* The share of the sample's own error, and more if the moment stands for other samples too. */
static double variance_of(const struct wp_profile *from, const struct wp_moment *moment,
                          double part) {
    double whole = fmax((double)wp_sample_values(from, moment->sample)[moment->column], 1);
    return wp_sample_variance(from, moment->sample, moment->column) * part / whole +
           part * part * fmax(1 - whole / (double)moment->value, 0);
}

static void cut_by_moments(struct cutting *cutting, size_t sample) {
    enum { MUCH_LONGER = 4 };
    struct wp_copy *copy = &cutting->copy;
    int64_t *values = NULL, start = copy->from->time_nanos;
    /* So that ranges add up, the first has what a wait had lasted before the profile began. */
    struct wp_time_range range = cutting->range;
    if (range.from <= start && range.until > start)
        range.from = 0;
    WP_EACH_MOMENT (moment, copy->from, sample) {
        int64_t part = wp_moment_part(moment, range);
        struct wp_time_range when = wp_moment_within(moment, range);
        cutting->timed[moment->column] += (double)moment->value;
        if (!part || (!values && !(values = wp_copy_sample(copy, sample))))
            continue;
        wp_add(&values[moment->column], part);
        wp_profile_add_variance(copy->to, &values[moment->column],
                                variance_of(copy->from, moment, (double)part));
        wp_moment_add(copy->to, &values[moment->column], when, part);
        cutting->kept[moment->column] += (double)part;
        if ((moment->until - moment->from) / MUCH_LONGER >
            cutting->range.until - cutting->range.from)
            cutting->blurred[moment->column] += (double)part;
    }
}

static void copy_range(struct cutting *cutting) {
    const struct wp_profile *from = cutting->copy.from;
    wp_copy_header(&cutting->copy);
    wp_levels_copy(cutting->copy.to, from, cutting->range);
    for (size_t i = 0; i < from->column_count; i++)
        wp_column_add_like(cutting->copy.to, from, i);
    for (size_t sample = 0; sample < from->samples.count; sample++) {
        const struct wp_label *stamp =
            cutting->timestamp_key ? wp_sample_label(from, sample, cutting->timestamp_key) : NULL;
        if (stamp)
            cut_by_timestamp(cutting, sample, stamp->number);
        else
            cut_by_moments(cutting, sample);
    }
}

/* Returns whether anything has a time. */
static bool describe(const struct cutting *cutting) {
    const struct wp_profile *from = cutting->copy.from;
    struct wp_profile *to = cutting->copy.to;
    bool has_times = false;
    for (size_t i = 0; i < from->column_count; i++) {
        struct wp_measure measure = wp_measure_of(from, i);
        double total = (double)wp_column_total(from, i);
        has_times |= cutting->timed[i] > 0;
        if (!measure.is_gauge && cutting->timed[i] < total * 0.95)
            wp_profile_add_comment(to, WP_COMMENT_WARNING
                                   "Some samples are left out, because their file does not say "
                                   "when they came.");
        /* A long wait or sleep truly is even, so only the others can be blurred. */
        if (measure.topic < WP_TOPIC_HOLDING && cutting->blurred[i] > cutting->kept[i] / 2)
            wp_profile_add_comment(to, WP_COMMENT_WARNING
                                   "The times that are kept are coarser than this range, so it "
                                   "shows an average: widen it, or record with --interval.");
    }
    if (has_times && !to->samples.count)
        wp_profile_add_comment(to, WP_COMMENT_WARNING "No sample is in that range: widen it.");
    wp_profile_add_comment(to, WP_COMMENT_CUT "=1");
    return has_times;
}

int wp_time_cut(struct wp_profile **profile, struct wp_time_range range, struct wp_error *error) {
    struct wp_profile *cut = wp_profile_new();
    struct cutting cutting = {
        .range = range, .timestamp_key = wp_profile_find_string(*profile, WP_LABEL_TIMESTAMP)};
    bool has_times = false;
    if (cut && wp_copy_begin(&cutting.copy, *profile, cut)) {
        copy_range(&cutting);
        cut_span(cut, range);
        has_times = describe(&cutting);
    }
    wp_copy_end(&cutting.copy);
    int result = 0;
    if (!cut || cut->failed)
        result = wp_fail(error, ENOMEM, "out of memory while cutting the profile");
    else if ((*profile)->samples.count && !has_times)
        result = wp_fail(error, EINVAL,
                         "its samples do not say when they came, so it cannot be cut to a time "
                         "range; the live heap and other tools' profiles never do");
    wp_profile_free(result ? cut : *profile);
    if (!result)
        *profile = cut;
    return result;
}
