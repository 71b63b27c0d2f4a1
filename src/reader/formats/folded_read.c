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

void wp_read_folded(struct wp_parser *parser) {
    wp_profile_add_column(parser->profile, "samples", "count");
    size_t stacks = 0, with_two_counts = 0;
    for (struct wp_scan line; wp_parser_next(parser, &line);) {
        if (wp_scan_starts(line, "# ") || wp_scan_is(line, "#"))
            continue;
        struct wp_scan stack = line;
        int64_t count;
        if (!take_count(&stack, &count)) {
            wp_parser_expected(parser, "a folded stack that ends in a count", line);
            return;
        }
        stack = wp_scan_trim(stack);
        stacks++;
        with_two_counts += wp_is_folded(stack);
        while (!wp_scan_done(stack))
            wp_parser_push_name(parser, wp_scan_until(&stack, ';'));
        wp_parser_reverse(parser, 0, parser->frames.count);
        wp_parser_add(parser, &count, NULL, 0);
    }
    if (stacks && with_two_counts == stacks)
        wp_profile_add_comment(parser->profile, WP_COMMENT_WARNING
                               "Every line ends in two numbers, and the first was read as part of "
                               "a name. If this is a differential file, give its two sources to "
                               "wickprof diff instead.");
}
