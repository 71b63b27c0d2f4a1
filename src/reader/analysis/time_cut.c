#include "reader/analysis/time_cut.h"

#include <errno.h>

#include "pprof/comments.h"
#include "pprof/copy.h"
#include "pprof/outline.h"
#include "pprof/vocabulary.h"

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

/* Returns how many samples have a timestamp. */
static size_t copy_range(struct wp_copy *copy, struct wp_time_range range) {
    const struct wp_profile *from = copy->from;
    uint32_t key = wp_profile_find_string(from, WP_LABEL_TIMESTAMP);
    size_t timed = 0;
    wp_copy_header(copy);
    for (size_t i = 0; i < from->column_count; i++)
        wp_column_add_like(copy->to, from, i);
    for (size_t sample = 0; key && sample < from->samples.count; sample++) {
        const struct wp_label *stamp = wp_sample_label(from, sample, key);
        if (!stamp)
            continue;
        timed++;
        int64_t time = WP_MAX(stamp->number, WP_MAX(from->time_nanos, 0));
        if (time < range.from || time >= range.until)
            continue;
        wp_copy_values(copy, sample, wp_copy_sample(copy, sample));
    }
    return timed;
}

int wp_time_cut(struct wp_profile **profile, struct wp_time_range range, struct wp_error *error) {
    struct wp_profile *cut = wp_profile_new();
    struct wp_copy copy = {0};
    size_t count = (*profile)->samples.count, timed = 0;
    if (cut && wp_copy_begin(&copy, *profile, cut)) {
        timed = copy_range(&copy, range);
        cut_span(cut, range);
        if (timed < count)
            wp_profile_add_comment(cut, WP_COMMENT_WARNING
                                   "Samples with no timestamp are left out: the live heap, and any "
                                   "older than the latest --timestamps N.");
        if (timed && !cut->samples.count)
            wp_profile_add_comment(cut, WP_COMMENT_WARNING "No sample is in that range: widen it.");
    }
    wp_copy_end(&copy);
    int result = 0;
    if (!cut || cut->failed)
        result = wp_fail(error, ENOMEM, "out of memory while cutting the profile");
    else if (count && !timed)
        result = wp_fail(error, EINVAL,
                         "the samples have no timestamps, so they cannot be cut to a time range; "
                         "record with --timestamps N, or in parts with --interval");
    wp_profile_free(result ? cut : *profile);
    if (!result)
        *profile = cut;
    return result;
}
