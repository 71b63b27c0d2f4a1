#include "reader/formats/parser.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "pprof/vocabulary.h"

enum { CHUNK = 128 << 10 };

void wp_parser_begin(struct wp_parser *parser, const void *bytes, size_t size,
                     struct wp_error *error) {
    const char *start = size ? bytes : "";
    *parser = (struct wp_parser){.unread = {start, start + size},
                                 .fd = -1,
                                 .event = "",
                                 .profile = wp_profile_new(),
                                 .error = error};
    wp_parser_allocated(parser, parser->profile && wp_buffer_reserve(&parser->name, 0));
}

int wp_parser_end(struct wp_parser *parser, struct wp_profile **profile) {
    *profile = wp_parser_allocated(parser, !parser->name.failed) ? parser->profile : NULL;
    if (!*profile)
        wp_profile_free(parser->profile);
    wp_buffer_free(&parser->window);
    wp_buffer_free(&parser->name);
    free(parser->frames.items);
    return parser->result;
}

void wp_parser_fill(struct wp_parser *parser, size_t size) {
    struct wp_buffer *window = &parser->window;
    if (parser->fd < 0 || parser->result)
        return;
    if ((window->size = wp_scan_size(parser->unread)))
        memmove(window->data, parser->unread.at, window->size);
    while (window->size < size && parser->fd >= 0 && !parser->result) {
        char *room = wp_buffer_reserve(window, CHUNK);
        if (!wp_parser_allocated(parser, room))
            break;
        errno = EIO; /* zlib sets none for damaged data */
        ssize_t got =
            parser->gzip ? gzread(parser->gzip, room, CHUNK) : read(parser->fd, room, CHUNK);
        if (got > 0)
            wp_buffer_commit(window, (size_t)got);
        else if (!got)
            parser->fd = -1;
        else if (errno != EINTR)
            wp_parser_reject(parser, errno, "%s", wp_error_text(errno));
    }
    parser->unread = parser->result ? wp_scan_of("")
                                    : (struct wp_scan){window->data, window->data + window->size};
}

bool wp_parser_next(struct wp_parser *parser, struct wp_scan *line) {
    while (!parser->result) {
        size_t size = wp_scan_size(parser->unread);
        const char *newline = memchr(parser->unread.at, '\n', size);
        if (!newline && parser->fd >= 0 && size <= WP_MAX_RECORD_BYTES) {
            wp_parser_fill(parser, 2 * size + 1);
            continue;
        }
        if (!size)
            break;
        *line = (struct wp_scan){parser->unread.at, newline ? newline : parser->unread.end};
        parser->unread.at = newline ? newline + 1 : parser->unread.end;
        parser->line_number++;
        if (wp_scan_size(*line) > WP_MAX_RECORD_BYTES)
            wp_parser_reject(parser, EFBIG, "over the limit of %d MiB for a line",
                             WP_MAX_RECORD_BYTES >> 20);
        else if (memchr(line->at, '\0', wp_scan_size(*line)))
            wp_parser_reject(parser, EINVAL, "a NUL byte in the text; the file is damaged");
        /* Not only on the first line: files get joined with cat. */
        wp_scan_take(line, "\xef\xbb\xbf");
        while (line->at < line->end && wp_scan_is_blank(line->end[-1]))
            line->end--;
        if (!wp_scan_done(*line))
            return !parser->result;
    }
    return false;
}

void wp_parser_reject(struct wp_parser *parser, int code, const char *format, ...) {
    /* A lack of memory can make good input look bad. */
    if (!wp_parser_allocated(parser, true))
        return;
    char cause[512];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    parser->result = parser->line_number
                         ? wp_fail(parser->error, code, "line %zu: %s", parser->line_number, cause)
                         : wp_fail(parser->error, code, "%s", cause);
}

void wp_parser_expected(struct wp_parser *parser, const char *what, struct wp_scan line) {
    bool last = parser->fd < 0 && wp_scan_done(parser->unread);
    line = wp_scan_trim(line);
    wp_parser_reject(parser, EINVAL, "expected %s, not \"%.*s\"%s", what, WP_SCAN_QUOTE(line),
                     last ? "; is the file truncated?" : "");
}

bool wp_parser_allocated(struct wp_parser *parser, bool succeeded) {
    if (!parser->result && (!succeeded || parser->profile->failed))
        parser->result = wp_fail(parser->error, ENOMEM, "out of memory");
    return !parser->result;
}

void wp_parser_push(struct wp_parser *parser, uint32_t location) {
    if (parser->frames.count == WP_MAX_DEPTH)
        wp_parser_reject(parser, EFBIG, "a stack is over the limit of %d frames", WP_MAX_DEPTH);
    else if (!wp_vec_push(&parser->frames, location))
        wp_parser_allocated(parser, false);
}

void wp_parser_push_name(struct wp_parser *parser, struct wp_scan name) {
    if (wp_scan_done(name))
        name = wp_scan_of(WP_FRAME_UNKNOWN);
    if (!parser->result)
        wp_parser_push(parser,
                       wp_profile_add_named_location(parser->profile, name.at, wp_scan_size(name)));
}

void wp_parser_push_source(struct wp_parser *parser, uint32_t name, uint32_t file, int64_t line) {
    struct wp_function function = {.name = name, .file = file};
    struct wp_line place = {.function = wp_profile_add_function(parser->profile, &function),
                            .line = line <= INT32_MAX ? (int32_t)line : 0};
    wp_parser_push(parser, wp_profile_add_location(parser->profile, 0, 0, &place, 1));
}

uint32_t wp_parser_string(struct wp_parser *parser, struct wp_scan text) {
    return wp_profile_add_bytes(parser->profile, text.at, wp_scan_size(text));
}

void wp_parser_push_address(struct wp_parser *parser, uint64_t address) {
    wp_parser_push(parser, wp_profile_add_location(parser->profile, 0, address, NULL, 0));
}

void wp_parser_reverse(struct wp_parser *parser, size_t first, size_t end) {
    for (uint32_t *frames = parser->frames.items; first + 1 < end; first++) {
        uint32_t frame = frames[--end];
        frames[end] = frames[first];
        frames[first] = frame;
    }
}

int64_t *wp_parser_add(struct wp_parser *parser, const int64_t *values,
                       const struct wp_label *labels, size_t label_count) {
    if (!parser->frames.count)
        wp_parser_push_name(parser, wp_scan_of(WP_FRAME_UNKNOWN));
    int64_t *sums = wp_profile_add_sample(parser->profile, parser->frames.items,
                                          parser->frames.count, labels, label_count);
    parser->frames.count = 0;
    if (!wp_parser_allocated(parser, sums))
        return NULL;
    for (size_t i = 0; i < parser->profile->column_count; i++)
        if (!wp_sizes_add(&parser->totals, sums, i, values[i]))
            wp_parser_reject(parser, EOVERFLOW, "the values add up to more than 63 bits");
    return parser->result ? NULL : sums;
}

void wp_parser_add_variance(struct wp_parser *parser, int64_t *sums, size_t column,
                            double variance) {
    parser->profile->columns_with_errors |= 1u << column;
    if (sums)
        wp_profile_add_variance(parser->profile, &sums[column], variance);
}
