/* "rbspy02", a header and then a sample on each line, all in JSON. The objects have a fixed shape
 * with no two keys alike, so this picks out keys rather than building a tree. */
#include <errno.h>

#include "pprof/vocabulary.h"
#include "reader/formats/readers.h"

enum { PID, TID, LABEL_COUNT };

struct frame {
    uint32_t name, relative_path, absolute_path; /* strings */
    int64_t line;
};

bool wp_is_rbspy(struct wp_scan line) {
    return wp_scan_is(line, "rbspy02");
}

/* Takes a quoted string, and gives it with its escapes still in. */
static bool take_string(struct wp_scan *line, struct wp_scan *text) {
    if (!wp_scan_take(line, "\""))
        return false;
    for (text->at = text->end = line->at; text->end < line->end; text->end++) {
        if (*text->end == '"') {
            line->at = text->end + 1;
            return true;
        }
        if (*text->end == '\\' && text->end + 1 < line->end)
            text->end++;
    }
    line->at = line->end;
    return false;
}

/* Moves past the next "key": and gives its value, if that is a string, a number or a word. */
static bool take_member(struct wp_scan *line, struct wp_scan *key, struct wp_scan *value) {
    const char *quote = wp_scan_find(*line, "\"");
    if (!quote)
        return false;
    line->at = quote;
    if (!take_string(line, key) || !wp_scan_take(line, ":"))
        return false;
    if (take_string(line, value))
        return true;
    for (value->at = line->at; !wp_scan_done(*line) && !strchr(",{}[]", *line->at);)
        line->at++;
    value->end = line->at;
    if (wp_scan_is(*value, "null"))
        value->end = value->at;
    return true;
}

/* rbspy escapes only quotes, backslashes and control characters. The last stay as they are. */
static uint32_t add_text(struct wp_parser *parser, struct wp_scan text) {
    wp_buffer_clear(&parser->name);
    for (; !wp_scan_done(text); text.at++) {
        text.at += wp_scan_starts(text, "\\\"") || wp_scan_starts(text, "\\\\");
        wp_buffer_putc(&parser->name, *text.at);
    }
    return wp_profile_add_bytes(parser->profile, parser->name.data, parser->name.size);
}

static void push_frame(struct wp_parser *parser, const struct frame *frame) {
    /* It would take the self time of every method, and says less than its caller's line. */
    if (!strcmp(wp_profile_string(parser->profile, frame->name), "(unknown) [c function]"))
        return;
    const char *absolute = wp_profile_string(parser->profile, frame->absolute_path);
    const char *relative = wp_profile_string(parser->profile, frame->relative_path);
    uint32_t file = *absolute == '/'                ? frame->absolute_path
                    : strcmp(relative, "(unknown)") ? frame->relative_path
                                                    : 0;
    wp_parser_push_source(parser, frame->name, file, frame->line);
}

/* Returns whether it was taken with --on-cpu. */
static bool read_sample(struct wp_parser *parser, struct wp_scan line, struct wp_label *labels) {
    struct frame frame = {0};
    bool on_cpu = false;
    labels[PID].text = labels[TID].text = 0;
    for (struct wp_scan key, value; take_member(&line, &key, &value);) {
        if (wp_scan_is(key, "name"))
            frame.name = add_text(parser, value);
        else if (wp_scan_is(key, "relative_path"))
            frame.relative_path = add_text(parser, value);
        else if (wp_scan_is(key, "absolute_path"))
            frame.absolute_path = add_text(parser, value);
        else if (wp_scan_is(key, "lineno"))
            wp_scan_decimal(&value, &frame.line);
        else if (wp_scan_is(key, "pid"))
            labels[PID].text = add_text(parser, value);
        else if (wp_scan_is(key, "thread_id"))
            labels[TID].text = add_text(parser, value);
        else if (wp_scan_is(key, "on_cpu"))
            on_cpu = wp_scan_is(value, "true");
        if (frame.name && wp_scan_starts(line, "}")) {
            push_frame(parser, &frame);
            frame = (struct frame){0};
        }
    }
    return on_cpu;
}

static int64_t read_rate(struct wp_parser *parser) {
    struct wp_scan line, key, value;
    int64_t rate;
    if (wp_parser_next(parser, &line) && wp_is_rbspy(line) && wp_parser_next(parser, &line))
        while (take_member(&line, &key, &value))
            if (wp_scan_is(key, "sample_rate") && wp_scan_decimal(&value, &rate) && rate)
                return rate;
    wp_parser_reject(parser, EINVAL, "expected \"rbspy02\" and a header with a sample rate");
    return 1;
}

void wp_read_rbspy(struct wp_parser *parser) {
    struct wp_profile *profile = parser->profile;
    struct wp_label labels[LABEL_COUNT] = {
        [PID].key = wp_profile_add_string(profile, WP_LABEL_PID),
        [TID].key = wp_profile_add_string(profile, WP_LABEL_TID),
    };
    profile->period = 1000000000 / read_rate(parser);
    for (struct wp_scan line; wp_parser_next(parser, &line);) {
        if (!wp_scan_starts(line, "{\"trace\":[") || !wp_scan_find(line, "],\"pid\":") ||
            !wp_scan_ends(line, "}"))
            wp_parser_expected(parser, "a whole rbspy sample", line);
        bool on_cpu = read_sample(parser, line, labels);
        if (!profile->column_count)
            wp_profile_add_column(profile, on_cpu ? "cpu" : "wall", "nanoseconds");
        int64_t *sums =
            wp_parser_add(parser, &profile->period, labels, labels[TID].text ? LABEL_COUNT : TID);
        wp_parser_add_variance(parser, sums, 0, (double)profile->period * (double)profile->period);
    }
    profile->period_type = profile->columns[0];
    if (!profile->column_count)
        wp_parser_reject(parser, ENODATA, "there are no samples");
}
