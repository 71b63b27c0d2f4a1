#include "cli/common/period.h"

#include <errno.h>

#include "base/clock.h"
#include "reader/text/time_words.h"
#include "reader/text/times.h"
#include "reader/text/units.h"

static int read_bound(const char *name, const char *text, int64_t now, int64_t after,
                      struct wp_bound *bound, struct wp_error *error) {
    bound->is_offset = !*text || wp_length_parse(text, &bound->time);
    if (!bound->is_offset && wp_instant_parse(text, now, after, &bound->time, error))
        return wp_fail(error, EINVAL, "%s cannot be '%s': %s", name, text, error->text);
    return 0;
}

int wp_period_read(const struct wp_options *options, struct wp_period *period,
                   struct wp_error *error) {
    int64_t now = (int64_t)wp_clock(CLOCK_REALTIME);
    *period = (struct wp_period){0};
    if (*options->earlier &&
        (!wp_length_parse(options->earlier, &period->earlier) || !period->earlier))
        return wp_fail(error, EINVAL, "earlier cannot be '%s'; give a length such as 1h, 1d or 1w",
                       options->earlier);
    int result =
        read_bound("from", options->from, now, 0, &period->from, error)
            ?: read_bound("until", options->until, now,
                          period->from.is_offset ? 0 : period->from.time, &period->until, error);
    if (result || period->from.is_offset != period->until.is_offset)
        return result;
    return wp_period_range(period, 0, &(struct wp_time_range){0}, error);
}

static int64_t instant_of(struct wp_bound bound, int64_t start) {
    wp_add(&bound.time, bound.is_offset ? start : 0);
    return bound.time;
}

int wp_period_range(const struct wp_period *period, int64_t start, struct wp_time_range *range,
                    struct wp_error *error) {
    *range = WP_ALL_TIME;
    if (period->from.time)
        range->from = instant_of(period->from, start);
    if (period->until.time)
        range->until = instant_of(period->until, start);
    if (range->from < range->until)
        return 0;
    if (period->from.is_offset && period->until.is_offset)
        return wp_fail(error, EINVAL, "until must be later than from");
    return wp_fail(error, EINVAL, "until (%s) must be later than from (%s)",
                   wp_instant_text(range->until).text, wp_instant_text(range->from).text);
}

int wp_period_pair(const struct wp_period *period, struct wp_time_range all,
                   struct wp_period *before, struct wp_period *after, struct wp_error *error) {
    struct wp_time_range range;
    int result = wp_period_range(period, all.from, &range, error);
    if (result)
        return result;
    /* Both sides end where the later one's dumps do, so that they are the same time of day. */
    if (all.until > range.from)
        range.until = WP_MIN(range.until, all.until);
    int64_t until =
        range.until == INT64_MAX ? range.from : wp_instant_earlier(range.until, period->earlier);
    range.from = range.from ?: WP_MAX(until, 1);
    if (until > range.from)
        return wp_fail(error, EINVAL,
                       "%s is longer than --earlier, so the two sides would overlap; shorten it "
                       "with --from and --until",
                       wp_span_text(range.from, range.until).text);
    *after = (struct wp_period){.from.time = range.from, .until.time = range.until};
    *before =
        (struct wp_period){.from.time = WP_MAX(wp_instant_earlier(range.from, period->earlier), 1),
                           .until.time = WP_MAX(until, 2)};
    return 0;
}
