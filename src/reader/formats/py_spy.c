/* Lines of 'process 1:"command";...;thread (2): name;function (file:3);... COUNT'. Nothing is
 * escaped: a command can hold semicolons and newlines, and a thread's name semicolons. */
#include "pprof/vocabulary.h"
#include "reader/formats/readers.h"

enum { PID, TID, THREAD, LABEL_COUNT };

/* Keeps the id of the last process that the text starts. */
static void find_process(struct wp_parser *parser, struct wp_scan text, uint32_t *pid) {
    while (!wp_scan_done(text)) {
        struct wp_scan part = wp_scan_until(&text, ';');
        int64_t number;
        if (!wp_scan_take(&part, "process "))
            continue;
        const char *digits = part.at;
        if (wp_scan_decimal(&part, &number) && wp_scan_starts(part, ":\""))
            *pid = wp_parser_string(parser, (struct wp_scan){digits, part.at});
    }
}

/* "function (file:3)" or "function (file)"; false when the text is not a frame. */
static bool push_frame(struct wp_parser *parser, struct wp_scan text) {
    const char *bracket = wp_scan_find(text, " (");
    if (!bracket || !wp_scan_take_last(&text, ")"))
        return false;
    struct wp_scan name = {text.at, bracket}, file = {bracket + 2, text.end};
    const char *colon = memrchr(file.at, ':', wp_scan_size(file));
    int64_t line = 0;
    if (colon && wp_scan_count((struct wp_scan){colon + 1, file.end}, &line))
        file.end = colon;
    wp_parser_push_source(parser, wp_parser_string(parser, name), wp_parser_string(parser, file),
                          WP_MAX(line, 0));
    return true;
}

/* `stack` follows "thread (". */
static void read_stack(struct wp_parser *parser, struct wp_scan stack, struct wp_label *labels) {
    labels[TID].text = wp_parser_string(parser, wp_scan_until(&stack, ')'));
    wp_scan_take(&stack, ": ");
    struct wp_scan name = wp_scan_until(&stack, ';');
    for (const char *start = stack.at; !wp_scan_done(stack);) {
        struct wp_scan text = {start, wp_scan_until(&stack, ';').end};
        if (push_frame(parser, text)) {
            start = stack.at;
        } else if (!parser->frames.count && !wp_scan_find(text, " (")) {
            name.end = text.end;
            start = stack.at;
        }
    }
    labels[THREAD].text = wp_parser_string(parser, name);
    wp_parser_reverse(parser, 0, parser->frames.count);
}

void wp_read_py_spy(struct wp_parser *parser) {
    static const char marker[] = "\";thread (";
    struct wp_label labels[LABEL_COUNT] = {
        [PID].key = wp_profile_add_string(parser->profile, WP_LABEL_PID),
        [TID].key = wp_profile_add_string(parser->profile, WP_LABEL_TID),
        [THREAD].key = wp_profile_add_string(parser->profile, WP_LABEL_THREAD),
    };
    wp_profile_add_column(parser->profile, "samples", "count");
    for (struct wp_scan line; wp_parser_next(parser, &line);) {
        struct wp_scan stack = line;
        for (const char *found; (found = wp_scan_find(stack, marker));)
            stack.at = found + strlen(marker);
        bool has_stack = stack.at != line.at;
        find_process(parser, (struct wp_scan){line.at, has_stack ? stack.at : line.end},
                     &labels[PID].text);
        int64_t count;
        if (!has_stack || !wp_scan_count(wp_scan_last_word(&stack), &count))
            continue; /* a line of the command */
        read_stack(parser, wp_scan_trim(stack), labels);
        wp_parser_add(parser, &count, labels, labels[THREAD].text ? LABEL_COUNT : THREAD);
    }
}
