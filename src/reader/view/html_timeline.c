/* The page's time axis. It has what wp_time_cut goes by, so that a range shows the same in both. */
#include "pprof/comments.h"
#include "pprof/outline.h"
#include "pprof/timeline.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/spells.h"
#include "reader/view/html.h"

static void put_moment(struct wp_buffer *out, const struct wp_profile *profile,
                       struct wp_moment moment) {
    wp_html_number(out, moment.sample);
    wp_html_number(out, moment.column);
    wp_html_number(out, moment.from - profile->time_nanos);
    wp_html_number(out, moment.until - profile->time_nanos);
    wp_html_number(out, moment.value);
}

static void put_moments(struct wp_buffer *out, const struct wp_profile *profile) {
    uint32_t key = wp_profile_find_string(profile, WP_LABEL_TIMESTAMP);
    wp_json_array(out, "moments");
    for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
        const struct wp_label *stamp = key ? wp_sample_label(profile, sample, key) : NULL;
        const int64_t *values = wp_sample_values(profile, sample);
        if (!stamp) {
            WP_EACH_MOMENT (moment, profile, sample) {
                put_moment(out, profile, *moment);
            }
        }
        int64_t time = stamp ? WP_MAX(stamp->number, profile->time_nanos) : 0;
        for (uint32_t column = 0; stamp && column < profile->column_count; column++)
            if (values[column])
                put_moment(out, profile,
                           (struct wp_moment){sample, column, time, time, .value = values[column]});
    }
    wp_buffer_putc(out, ']');
}

static void put_spell(struct wp_html *html) {
    struct wp_buffer *out = html->out;
    const struct wp_profile *profile = html->stacks->profile;
    struct wp_spell spell;
    if (wp_comments_id(profile, WP_COMMENT_CUT) || !wp_worst_spell(html->stacks, &spell))
        return;
    wp_json_key(out, "spell");
    wp_buffer_putc(out, '{');
    wp_json_flag(out, "isStall", spell.measure.topic >= WP_TOPIC_HOLDING);
    wp_json_integer(out, "column", (int64_t)spell.measure.column);
    wp_json_integer(out, "amount", spell.amount);
    wp_json_integer(out, "site", spell.site);
    wp_json_integer(out, "from", spell.range.from - profile->time_nanos);
    wp_json_integer(out, "until", spell.range.until - profile->time_nanos);
    wp_buffer_putc(out, '}');
}

void wp_html_put_timeline(struct wp_html *html) {
    struct wp_buffer *out = html->out;
    const struct wp_profile *profile = html->stacks->profile;
    int64_t start = profile->time_nanos;
    if (html->changes || start <= 0 || wp_profile_end(profile) <= start ||
        !(profile->moments.count || wp_has_label(profile, WP_LABEL_TIMESTAMP)))
        return;
    wp_json_key(out, "timeline");
    wp_buffer_putc(out, '{');
    wp_json_integer(out, "duration", wp_profile_end(profile) - start);
    put_spell(html);
    put_moments(out, profile);
    wp_json_array(out, "resident");
    for (size_t i = 0; i < profile->levels.count; i++) {
        wp_html_number(out, WP_MAX(profile->levels.items[i].time, start) - start);
        wp_html_number(out, profile->levels.items[i].bytes);
    }
    wp_buffer_puts(out, "]}");
}
