/* A map's entries: "@name[key, key]: count", where a key that is a stack takes a line for each
 * frame, leaf first. The other keys become the root frames. */
#include <errno.h>
#include <stdlib.h>

#include "pprof/vocabulary.h"
#include "reader/formats/names.h"
#include "reader/formats/readers.h"

struct reader {
    struct wp_parser *parser;
    WP_VEC(uint32_t) keys; /* locations */
    size_t second_stack;   /* where it starts in the parser's frames, or 0 */
};

/* Takes "@name[". */
static bool take_map(struct wp_scan *line, struct wp_scan *name) {
    struct wp_scan rest = *line;
    if (!wp_scan_token(&rest, "@") || !wp_scan_find(rest, "["))
        return false;
    *name = wp_scan_until(&rest, '[');
    if (wp_scan_find(*name, " ") || wp_scan_find(*name, ":") || wp_scan_find(*name, ";"))
        return false;
    *line = rest;
    return true;
}

bool wp_is_bpftrace(struct wp_scan line) {
    struct wp_scan name;
    return take_map(&line, &name) && (!wp_is_folded(line) || wp_scan_find(line, "]: "));
}

/* Takes the last "]: value". */
static bool take_value(struct wp_scan *line, struct wp_scan *value) {
    for (const char *at = line->end; (at = memrchr(line->at, ']', (size_t)(at - line->at)));) {
        *value = (struct wp_scan){at + 1, line->end};
        if (wp_scan_take(value, ":") && (wp_scan_done(*value) || wp_scan_is_blank(*value->at))) {
            line->end = at;
            return true;
        }
    }
    return false;
}

/* The first map with a stack in it: others are usually a script's own bookkeeping. */
static uint32_t choose_map(struct wp_parser *parser) {
    struct wp_scan name = wp_scan_of(parser->event), value;
    wp_scan_take(&name, "@");
    bool found = *parser->event;
    for (struct wp_scan ahead = parser->unread; !found && !wp_scan_done(ahead);) {
        struct wp_scan line = wp_scan_trim(wp_scan_until(&ahead, '\n'));
        wp_scan_take(&line, "\xef\xbb\xbf");
        found = take_map(&line, &name) && !take_value(&line, &value);
    }
    if (!found)
        wp_parser_reject(parser, ENODATA, "bpftrace output with no map that is keyed by a stack");
    return wp_profile_add_bytes(parser->profile, name.at, wp_scan_size(name));
}

/* "func+12", "func+12@file:line", "ADDRESS func+12 (file)" or a bare address. */
static void push_frame(struct wp_parser *parser, struct wp_scan frame) {
    struct wp_scan rest = frame;
    uint64_t address;
    if (wp_scan_hex(&rest, &address) && wp_scan_take(&rest, " ") && !wp_scan_starts(rest, "("))
        frame = rest;
    wp_scan_token(&frame, "[inlined] ");
    for (const char *at = frame.end; at > frame.at; at--) {
        struct wp_scan tail = {at - 1, frame.end};
        int64_t offset;
        if (wp_scan_take(&tail, "+") && wp_scan_decimal(&tail, &offset) &&
            (wp_scan_done(tail) || wp_scan_starts(tail, "@") || wp_scan_starts(tail, " ("))) {
            frame.end = at - 1;
            break;
        }
    }
    struct wp_buffer *name = &parser->name;
    wp_buffer_clear(name);
    wp_name_append(name, wp_scan_trim(wp_name_without_arguments(frame)));
    wp_parser_push_name(parser, (struct wp_scan){name->data, name->data + name->size});
}

static void read_keys(struct reader *reader, struct wp_scan keys) {
    struct wp_parser *parser = reader->parser;
    while (!wp_scan_done(keys) && reader->keys.count <= WP_MAX_DEPTH) {
        struct wp_scan key = wp_scan_trim(wp_scan_until(&keys, ','));
        if (wp_scan_done(key))
            continue;
        uint32_t name = wp_profile_add_named_location(parser->profile, key.at, wp_scan_size(key));
        wp_parser_allocated(parser, wp_vec_push(&reader->keys, name));
    }
}

static bool is_kernel_entry(const struct wp_profile *profile, uint32_t location) {
    static const char *const prefixes[] = {"entry_SYS", "asm_", "ret_from_", "el0"};
    uint32_t function = wp_location_lines(profile, location)->function;
    const char *name = wp_profile_string(profile, profile->functions.items[function].name);
    for (size_t i = 0; i < WP_COUNT(prefixes); i++)
        if (wp_scan_starts(wp_scan_of(name), prefixes[i]))
            return true;
    return false;
}

static void end_entry(struct reader *reader, struct wp_scan value) {
    struct wp_parser *parser = reader->parser;
    int64_t count;
    if (!wp_scan_count(value, &count))
        wp_parser_expected(parser, "the number that count() or sum() gives", value);
    if (!wp_parser_allocated(parser, true))
        return;
    size_t depth = parser->frames.count, second = reader->second_stack;
    if (second && second < depth &&
        is_kernel_entry(parser->profile, parser->frames.items[depth - 1])) {
        /* [ustack, kstack]: the kernel's frames are the callees. */
        wp_parser_reverse(parser, 0, second);
        wp_parser_reverse(parser, second, depth);
        wp_parser_reverse(parser, 0, depth);
    }
    while (reader->keys.count)
        wp_parser_push(parser, reader->keys.items[--reader->keys.count]);
    reader->second_stack = 0;
    wp_parser_add(parser, &count, NULL, 0);
}

/* `line` is what follows "@name[". Returns whether the entry holds a stack. */
static bool read_entry(struct reader *reader, struct wp_scan line, bool wanted) {
    struct wp_parser *parser = reader->parser;
    for (bool first = true;; first = false) {
        struct wp_scan value, name;
        line = wp_scan_trim(line);
        bool is_frame = !first && *line.at != ',' && *line.at != ']';
        if (!first && take_map(&line, &name))
            wp_parser_reject(parser, EINVAL, "the entry before this one has no count");
        bool last = !is_frame && take_value(&line, &value);
        if (wanted && is_frame) {
            push_frame(parser, line);
        } else if (wanted) {
            read_keys(reader, line);
            if (last)
                end_entry(reader, value);
            else if (!reader->second_stack)
                reader->second_stack = parser->frames.count;
        }
        if (last)
            return !first;
        if (!wp_parser_next(parser, &line)) {
            wp_parser_reject(parser, EINVAL, "the last stack has no count; is the file truncated?");
            return true;
        }
    }
}

void wp_read_bpftrace(struct wp_parser *parser) {
    struct reader reader = {.parser = parser};
    struct wp_profile *profile = parser->profile;
    const char *map = wp_profile_string(profile, choose_map(parser));
    wp_profile_add_column(profile, "samples", "count");
    uint32_t other = 0;
    bool left_out = false;
    /* Lines outside the entries are what the script printed. */
    for (struct wp_scan line, name; wp_parser_next(parser, &line);) {
        if (take_map(&line, &name)) {
            bool wanted = wp_scan_is(name, map);
            uint32_t text = wp_profile_add_bytes(profile, name.at, wp_scan_size(name));
            if (read_entry(&reader, line, wanted) && !wanted) {
                left_out = true;
                other = text;
            }
        } else if (*line.at == ']' || (*line.at == '@' && !wp_scan_find(line, ":"))) {
            wp_parser_expected(parser, "a whole map entry", line);
        }
    }
    free(reader.keys.items);
    parser->line_number = 0;
    if (!profile->samples.count)
        wp_parser_reject(parser, EINVAL, "there is no map @%s", map);
    else if (left_out && !*parser->event)
        wp_profile_add_comment(profile,
                               WP_COMMENT_WARNING "Only the first map, @%s, was read. Choose "
                                                  "another, such as @%s, with --event.",
                               map, wp_profile_string(profile, other));
}
