/* An aggregation of stacks: "module`function+0x1f" lines, leaf first, and then a count. */
#include <errno.h>

#include "reader/formats/names.h"
#include "reader/formats/readers.h"

/* What dtrace itself prints round the data: messages, column titles and "CPU ID probe" rows. */
static bool is_chatter(struct wp_scan line) {
    int64_t cpu, id;
    struct wp_scan rest = line;
    return wp_scan_starts(line, "dtrace:") || wp_scan_is(line, "^C") ||
           wp_scan_ends(line, "FUNCTION:NAME") ||
           (wp_scan_decimal(&rest, &cpu) && wp_scan_decimal(&rest, &id) && wp_scan_find(rest, ":"));
}

bool wp_is_dtrace(struct wp_scan line) {
    line = wp_scan_trim(line);
    return wp_scan_starts(line, "dtrace: ") || wp_scan_ends(line, "FUNCTION:NAME") ||
           (wp_scan_find(line, "`") && !wp_is_folded(line));
}

/* Cuts at the last '(' or '<' after a "::", as both collapsers do. */
static struct wp_scan without_last_brackets(struct wp_scan frame) {
    const char *scope = wp_scan_find(frame, "::");
    for (const char *at = frame.end - 1; scope && at > scope; at--)
        if (*at == '(' || *at == '<')
            return wp_scan_trim((struct wp_scan){frame.at, at});
    return frame;
}

static void push_frame(struct wp_parser *parser, struct wp_scan line) {
    struct wp_buffer *name = &parser->name;
    struct wp_scan rest = without_last_brackets(wp_name_without_offset(line));
    size_t first = parser->frames.count;
    do {
        struct wp_scan function = wp_name_take_outermost(&rest);
        bool inlined = parser->frames.count > first;
        if (inlined || !wp_scan_done(rest))
            wp_scan_take(&function, "L");
        wp_buffer_clear(name);
        if (wp_scan_find(function, "`")) {
            struct wp_scan module = wp_scan_until(&function, '`');
            wp_buffer_append(name, module.at, wp_scan_size(module) + 1);
        }
        wp_name_append(name, function);
        wp_buffer_puts(name, inlined ? "_[i]" : "");
        wp_parser_push_name(parser, (struct wp_scan){name->data, name->data + name->size});
    } while (!wp_scan_done(rest) && !parser->result);
    wp_parser_reverse(parser, first, parser->frames.count);
}

void wp_read_dtrace(struct wp_parser *parser) {
    wp_profile_add_column(parser->profile, "samples", "count");
    for (struct wp_scan line; wp_parser_next(parser, &line);) {
        bool started = parser->frames.count || parser->profile->samples.count;
        bool is_title = !started && !wp_scan_is_blank(*line.at) && !wp_scan_find(line, "`") &&
                        !wp_scan_starts(line, "0x");
        int64_t count;
        line = wp_scan_trim(line);
        if (wp_scan_count(line, &count))
            wp_parser_add(parser, &count, NULL, 0);
        else if (wp_scan_ends(line, "- count"))
            wp_parser_reject(parser, EINVAL, "a histogram; aggregate with count() or sum()");
        else if (!is_title && !is_chatter(line))
            push_frame(parser, line);
    }
    if (parser->frames.count)
        wp_parser_reject(parser, EINVAL, "the last stack has no count; is the file truncated?");
    else if (!parser->profile->samples.count)
        wp_parser_reject(parser, ENODATA, "DTrace output with no stacks");
}
