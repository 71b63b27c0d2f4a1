#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "pprof/vocabulary.h"
#include "reader/formats/readers.h"

/* Leaves the stack in `line`. It is empty when the line starts with the blank. */
static bool take_count(struct wp_scan *line, int64_t *count) {
    return wp_scan_count(wp_scan_last_word(line), count) && !wp_scan_done(*line);
}

bool wp_is_folded(struct wp_scan line) {
    int64_t count;
    return take_count(&line, &count) && !wp_scan_done(wp_scan_trim(line));
}

typedef WP_VEC(double) fraction_list; /* by sample: what its counts had after the point */

static double fraction_of(struct wp_scan count) {
    double fraction = 0, place = wp_scan_starts(count, "-") ? -1 : 1;
    for (wp_scan_until(&count, '.'); !wp_scan_done(count); count.at++)
        fraction += (*count.at - '0') * (place /= 10);
    return fraction;
}

/* Values are whole, so the unit becomes a millionth. Counts too large for that are rounded. */
static void add_fractions(struct wp_parser *parser, const fraction_list *fractions) {
    struct wp_profile *profile = parser->profile;
    double all = (double)parser->totals.magnitudes[0], lost = 0;
    for (size_t i = 0; i < fractions->count; i++)
        all += fabs(fractions->items[i]);
    if (all > 0x1p62)
        return;
    int64_t scale = all * WP_MILLIONTHS < 0x1p62 ? WP_MILLIONTHS : 1;
    for (size_t i = 0; i < profile->samples.count; i++) {
        double fraction = i < fractions->count ? fractions->items[i] * (double)scale : 0;
        profile->values.items[i] = profile->values.items[i] * scale + llround(fraction);
        lost += fabs(fraction - round(fraction)) / (double)scale;
    }
    if (scale > 1)
        profile->columns[0].unit = wp_profile_add_string(profile, WP_UNIT_MILLIONTHS);
    parser->line_number = 0;
    if (lost > all / 100)
        wp_parser_reject(parser, ERANGE,
                         "the counts are too small for six decimals; multiply them first");
}

static void refuse_line(struct wp_parser *parser, struct wp_scan line) {
    struct wp_scan rest = line;
    uint64_t address;
    if (*line.at == '\t' && wp_scan_hex(&rest, &address))
        wp_parser_reject(parser, EINVAL,
                         "this is a frame of perf script, whose samples cannot be told apart; add "
                         "time or event to its -F");
    wp_parser_expected(parser, "a folded stack that ends in a count", line);
}

void wp_read_folded(struct wp_parser *parser) {
    wp_profile_add_column(parser->profile, "samples", "count");
    size_t stacks = 0, with_two_counts = 0;
    fraction_list fractions = {0};
    for (struct wp_scan line; wp_parser_next(parser, &line);) {
        if (wp_scan_starts(line, "# ") || wp_scan_is(line, "#"))
            continue;
        struct wp_scan stack = line;
        int64_t count;
        if (!take_count(&stack, &count)) {
            refuse_line(parser, line);
            break;
        }
        double fraction = fraction_of((struct wp_scan){stack.end, line.end});
        stack = wp_scan_trim(stack);
        stacks++;
        with_two_counts += wp_is_folded(stack);
        while (!wp_scan_done(stack))
            wp_parser_push_name(parser, wp_scan_until(&stack, ';'));
        wp_parser_reverse(parser, 0, parser->frames.count);
        int64_t *sum = wp_parser_add(parser, &count, NULL, 0);
        size_t sample = sum ? (size_t)(sum - parser->profile->values.items) : 0;
        if (sum && fraction != 0 &&
            wp_parser_allocated(parser, wp_vec_extend_to(&fractions, sample + 1)))
            fractions.items[sample] += fraction;
    }
    if (fractions.count && !parser->result)
        add_fractions(parser, &fractions);
    free(fractions.items);
    if (stacks && with_two_counts == stacks)
        wp_profile_add_comment(parser->profile, WP_COMMENT_WARNING
                               "Every line ends in two numbers, and the first was read as part of "
                               "a name. If this is a differential file, give its two sources to "
                               "wickprof diff instead.");
}
