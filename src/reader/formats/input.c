#include "reader/formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "pprof/codec.h"
#include "pprof/gzip.h"
#include "pprof/wire.h"
#include "reader/formats/readers.h"

enum { SNIFF_BYTES = 4096, SNIFF_LINES = 200 };

#define KNOWN_FORMATS                                                                              \
    "pprof, folded stacks, perf script, DTrace, bpftrace, rbspy, jemalloc or gperftools output"

/* What /debug/pprof/ gives with debug=1 or 2. Parts of it look like folded stacks or gperftools. */
static bool is_go_text(struct wp_scan line) {
    struct wp_scan rest = line;
    int64_t number;
    if (wp_scan_take(&rest, "goroutine ") && wp_scan_decimal(&rest, &number))
        return wp_scan_ends(rest, "]:");
    return wp_scan_is(line, "--- mutex:") || wp_scan_is(line, "--- contention:") ||
           (wp_scan_starts(line, "heap profile:") && wp_scan_find(line, "@ heap/")) ||
           (wp_scan_find(line, " profile: total ") && !wp_scan_find(line, ";"));
}

static void refuse_go_text(struct wp_parser *parser) {
    wp_parser_reject(parser, EINVAL,
                     "this is the text form of a Go profile; fetch it without debug=1 or debug=2, "
                     "or write it with debug 0");
}

/* Folded stacks are last: any line that ends in a number could be one. */
static const struct text_format {
    bool (*is)(struct wp_scan line);
    void (*read)(struct wp_parser *parser);
    bool marked_at_once; /* on the first line that is not a comment */
} text_formats[] = {
    {is_go_text, refuse_go_text, true},
    {wp_is_jemalloc_heap, wp_read_jemalloc_heap, true},
    {wp_is_gperftools_heap, wp_read_gperftools_heap, true},
    {wp_is_rbspy, wp_read_rbspy, true},
    {wp_is_perf_script, wp_read_perf_script, false},
    {wp_is_bpftrace, wp_read_bpftrace, false},
    {wp_is_dtrace, wp_read_dtrace, false},
    {wp_is_folded, wp_read_folded, false},
};

/* Files that people try by mistake. */
static const struct {
    const char *magic, *advice;
} foreign_files[] = {
    {"PERFILE2", "this is perf's own data; use: perf script -i FILE | wickprof report -"},
    {"\177ELF", "this is a program or library, not a profile"},
    {"\xff\xfe", "this is UTF-16 text; convert it with: iconv -f UTF-16 -t UTF-8"},
    {"\xfe\xff", "this is UTF-16 text; convert it with: iconv -f UTF-16 -t UTF-8"},
    {"PK\3\4", "this is a zip archive; unpack it first"},
    {"\x28\xb5\x2f\xfd", "this is compressed with zstd; decompress it first"},
    {"\3757zXZ", "this is compressed with xz; decompress it first"},
    {"\x1f\x8b", "this was compressed twice; decompress it first"},
};

static struct wp_scan first_bytes(const struct wp_parser *parser) {
    size_t size = WP_MIN(wp_scan_size(parser->unread), (size_t)SNIFF_BYTES);
    return (struct wp_scan){parser->unread.at, parser->unread.at + size};
}

/* pprof has no magic, and usually starts with a newline. But it starts with a field of Profile,
 * and has control characters that text does not. */
static bool is_pprof(struct wp_scan start) {
    bool binary = false;
    for (const char *at = start.at; at < start.end; at++)
        binary |= (unsigned char)*at <= '\b';
    if (!binary)
        return false;
    unsigned number = (unsigned char)*start.at >> 3, type = *start.at & 7;
    return number && number <= WP_FIELD_LAST &&
           (type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
            (type == PROTOBUF_C_WIRE_TYPE_VARINT && number > WP_FIELD_STRING));
}

bool wp_input_looks_like_pprof(const void *bytes, size_t size) {
    char plain[SNIFF_BYTES];
    if (wp_is_gzip(bytes, size)) {
        size = wp_gunzip_start(bytes, size, plain, sizeof plain);
        bytes = plain;
    }
    return is_pprof((struct wp_scan){bytes, (const char *)bytes + size});
}

static void refuse_foreign(struct wp_parser *parser) {
    struct wp_scan start = first_bytes(parser);
    for (size_t i = 0; i < WP_COUNT(foreign_files); i++)
        if (wp_scan_starts(start, foreign_files[i].magic))
            wp_parser_reject(parser, EINVAL, "byte 0: %s", foreign_files[i].advice);
}

static const struct text_format *recognise(struct wp_parser *parser) {
    struct wp_scan line;
    for (size_t seen = 0; seen < SNIFF_LINES && wp_parser_next(parser, &line);) {
        if (wp_scan_find(wp_scan_trim(line), "\r"))
            wp_parser_reject(parser, EINVAL, "lines end in a bare CR; use: tr '\\r' '\\n'");
        if (*line.at == '#' && !wp_is_perf_script(line))
            continue;
        for (size_t i = 0; i < WP_COUNT(text_formats); i++)
            if ((!seen || !text_formats[i].marked_at_once) && text_formats[i].is(line))
                return &text_formats[i];
        seen++;
    }
    return NULL;
}

static void read_text(struct wp_parser *parser) {
    struct wp_scan start = parser->unread, line;
    int fd = parser->fd;
    if (memchr(start.at, '\0', wp_scan_size(first_bytes(parser))))
        wp_parser_reject(parser, EINVAL, "byte 0: this binary file is not " KNOWN_FORMATS);
    parser->fd = -1; /* look ahead without moving the window */
    const struct text_format *format = recognise(parser);
    parser->fd = fd;
    parser->unread = start;
    parser->line_number = 0;
    if (parser->result)
        return;
    if (format)
        format->read(parser);
    else if (wp_parser_next(parser, &line))
        wp_parser_reject(parser, EINVAL, "\"%.*s\" does not start " KNOWN_FORMATS,
                         WP_SCAN_QUOTE(line));
    else
        wp_parser_reject(parser, ENODATA, "it is empty");
}

static bool read_whole(struct wp_parser *parser) {
    wp_parser_fill(parser, (size_t)WP_MAX_INPUT_BYTES + 1);
    if (wp_scan_size(parser->unread) > WP_MAX_INPUT_BYTES)
        wp_parser_reject(parser, EFBIG, "over the limit of %d MiB", WP_MAX_INPUT_BYTES >> 20);
    return !parser->result;
}

static void decompress(struct wp_parser *parser) {
    struct wp_buffer plain = {0};
    parser->result =
        wp_gunzip(parser->unread.at, wp_scan_size(parser->unread), &plain, parser->error);
    wp_buffer_free(&parser->window);
    parser->window = plain;
    parser->unread =
        plain.size ? (struct wp_scan){plain.data, plain.data + plain.size} : wp_scan_of("");
}

static void read_pprof(struct wp_parser *parser) {
    wp_profile_free(parser->profile);
    parser->result = wp_profile_decode(parser->unread.at, wp_scan_size(parser->unread),
                                       &parser->profile, parser->error);
}

static int read_any(struct wp_parser *parser, const struct wp_options *options,
                    struct wp_profile **profile) {
    if (options) {
        parser->event = options->event;
        parser->annotate = options->annotate;
    }
    wp_parser_fill(parser, WP_MAX_RECORD_BYTES + 1);
    if (wp_is_gzip(parser->unread.at, wp_scan_size(parser->unread)) && read_whole(parser))
        decompress(parser);
    refuse_foreign(parser);
    if (wp_is_gperftools_cpu(parser->unread)) {
        if (read_whole(parser))
            wp_read_gperftools_cpu(parser);
    } else if (is_pprof(first_bytes(parser))) {
        if (read_whole(parser))
            read_pprof(parser);
    } else {
        read_text(parser);
    }
    return wp_parser_end(parser, profile);
}

int wp_input_parse(const void *bytes, size_t size, const struct wp_options *options,
                   struct wp_profile **profile, struct wp_error *error) {
    struct wp_parser parser;
    wp_parser_begin(&parser, bytes, size, error);
    return read_any(&parser, options, profile);
}

int wp_input_read(const char *path, const struct wp_options *options, struct wp_profile **profile,
                  struct wp_error *error) {
    bool piped = !strcmp(path, "-");
    int fd = piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    *profile = NULL;
    if (fd < 0)
        return wp_fail(error, errno, "cannot read %s: %s", path, wp_error_text(errno));
    struct wp_parser parser;
    wp_parser_begin(&parser, NULL, 0, error);
    parser.fd = fd;
    int result = read_any(&parser, options, profile);
    if (!piped)
        close(fd);
    if (result && error)
        wp_fail(error, -result, "%s: %s", piped ? "standard input" : path, error->text);
    return result;
}
