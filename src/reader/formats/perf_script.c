/* A sample is "comm [pid/]tid [[cpu]] [time:] [period] event: [more]" and then its frames. Lines
 * are told apart by their form, so blank lines and indentation do not matter. */
#include <errno.h>
#include <inttypes.h>

#include "pprof/vocabulary.h"
#include "reader/formats/perf_frames.h"
#include "reader/formats/readers.h"

struct header {
    struct wp_scan command, pid, tid, event, more;
    int64_t period; /* -1 when there is none */
};

enum { THREAD, TID, PID, LABEL_COUNT };

struct reader {
    struct wp_parser *parser;
    struct wp_perf_frames cache;
    bool rooted;
    uint32_t event, other_event; /* strings */
    bool has_period;
    uint64_t samples, skipped;

    /* The sample being read. */
    enum { NOTHING, SKIPPING, READING } state;
    bool java, frame_in_header;
    uint32_t root;
    int64_t weight;
    struct wp_label labels[LABEL_COUNT];
};

static bool is_number(struct wp_scan word) {
    int64_t number;
    wp_scan_take(&word, "-");
    return wp_scan_decimal(&word, &number) && wp_scan_done(word);
}

static bool is_time(struct wp_scan word) {
    int64_t seconds;
    return wp_scan_take_last(&word, ":") && wp_scan_count(word, &seconds);
}

static bool parse_after_command(struct wp_scan rest, struct header *header) {
    struct wp_scan word = wp_scan_word(&rest);
    header->pid = (struct wp_scan){word.at, word.at};
    if (memchr(word.at, '/', wp_scan_size(word)) &&
        !is_number(header->pid = wp_scan_until(&word, '/')))
        return false;
    if (!is_number(header->tid = word))
        return false;
    word = wp_scan_word(&rest);
    if (wp_scan_starts(word, "[") && wp_scan_ends(word, "]"))
        word = wp_scan_word(&rest);
    bool timed = is_time(word);
    if (timed)
        word = wp_scan_word(&rest);
    header->period = -1;
    if (is_number(word) && wp_scan_decimal(&word, &header->period))
        word = wp_scan_word(&rest);
    if (!is_time(word) && wp_scan_take_last(&word, ":")) {
        header->event = word;
        header->more = rest;
        return true;
    }
    header->event = (struct wp_scan){word.at, word.at};
    header->more = (struct wp_scan){word.at, rest.end};
    return timed;
}

/* A command may hold spaces and numbers, so each word is tried as its last. */
static bool parse_header(struct wp_scan line, struct header *header) {
    line = wp_scan_trim(line);
    for (struct wp_scan rest = line; !wp_scan_done(wp_scan_word(&rest));) {
        header->command = (struct wp_scan){line.at, rest.at};
        if (parse_after_command(rest, header))
            return true;
    }
    return false;
}

bool wp_is_perf_script(struct wp_scan line) {
    struct header header;
    /* A folded stack can have the same words in a frame, but ends in a count and has semicolons. */
    return parse_header(line, &header) && !(wp_is_folded(line) && wp_scan_find(line, ";"));
}

static bool is_named(struct wp_scan event, const char *name) {
    return wp_scan_take(&event, name) && (wp_scan_done(event) || *event.at == ':');
}

static void choose_event(struct reader *reader, const struct header *header) {
    struct wp_profile *profile = reader->parser->profile;
    reader->event = wp_parser_string(reader->parser, header->event);
    reader->has_period = header->period >= 0;
    if (!reader->has_period)
        wp_profile_add_column(profile, "samples", "count");
    else if (is_named(header->event, "cpu-clock") || is_named(header->event, "task-clock"))
        wp_profile_add_column(profile, "cpu", "nanoseconds");
    else
        wp_profile_add_column(
            profile, reader->event ? wp_profile_string(profile, reader->event) : "events", "count");
}

static bool is_wanted(struct reader *reader, const struct header *header) {
    struct wp_parser *parser = reader->parser;
    if (!parser->profile->column_count &&
        (!*parser->event || is_named(header->event, parser->event)))
        choose_event(reader, header);
    if (parser->profile->column_count &&
        wp_scan_is(header->event, wp_profile_string(parser->profile, reader->event)))
        return true;
    reader->skipped++;
    reader->other_event = wp_parser_string(reader->parser, header->event);
    return false;
}

static void set_command(struct reader *reader, struct wp_scan command) {
    struct wp_parser *parser = reader->parser;
    uint32_t text = wp_parser_string(reader->parser, command);
    if (text == reader->labels[THREAD].text)
        return;
    reader->labels[THREAD].text = text;
    reader->java = wp_scan_starts(command, "java");
    if (!reader->rooted)
        return;
    wp_buffer_clear(&parser->name);
    for (const char *at = command.at; at < command.end; at++)
        wp_buffer_putc(&parser->name, *at == ' ' ? '_' : *at);
    reader->root =
        wp_profile_add_named_location(parser->profile, parser->name.data, parser->name.size);
}

static void end_sample(struct reader *reader) {
    if (reader->state != READING)
        return;
    if (reader->rooted)
        wp_parser_push(reader->parser, reader->root);
    wp_parser_add(reader->parser, &reader->weight, reader->labels,
                  reader->labels[PID].text ? LABEL_COUNT : PID);
    reader->samples++;
}

static void begin_sample(struct reader *reader, const struct header *header, struct wp_scan line) {
    reader->state = SKIPPING;
    if (wp_scan_starts(header->more, "PERF_RECORD_LOST"))
        wp_profile_add_comment(reader->parser->profile, WP_COMMENT_WARNING
                               "perf could not keep up and lost samples. Record at a lower rate.");
    if (wp_scan_starts(header->more, "PERF_RECORD_") ||
        wp_scan_starts(header->event, "PERF_RECORD_"))
        return;
    if (reader->event && wp_scan_done(header->event)) {
        wp_parser_expected(reader->parser, "a sample with an event name", line);
        return;
    }
    if (!is_wanted(reader, header))
        return;
    if (reader->has_period != (header->period >= 0))
        wp_parser_reject(reader->parser, EINVAL, "only some of the samples have a period");
    reader->state = READING;
    reader->weight = reader->has_period ? header->period : 1;
    set_command(reader, header->command);
    reader->labels[TID].text = wp_parser_string(reader->parser, header->tid);
    reader->labels[PID].text = wp_parser_string(reader->parser, header->pid);
    /* Without call graphs, the one frame is on the same line. */
    bool had_frame = reader->frame_in_header;
    reader->frame_in_header =
        wp_perf_frames_push(&reader->cache, reader->parser, header->more, reader->java);
    if (had_frame && !reader->frame_in_header)
        wp_parser_expected(reader->parser, "a sample that ends in a frame", line);
}

static void read_frame(struct reader *reader, struct wp_scan line) {
    struct wp_parser *parser = reader->parser;
    uint64_t address;
    struct wp_scan rest = line;
    if (reader->frame_in_header)
        parser->frames.count = 0;
    reader->frame_in_header = false;
    bool valid =
        reader->state == READING
            ? wp_perf_frames_push(&reader->cache, parser, line, reader->java)
            : reader->state == SKIPPING && wp_scan_hex(&rest, &address) && wp_scan_ends(line, ")");
    if (!valid)
        wp_parser_expected(parser, "a perf sample, or a frame as \"ADDRESS symbol (file)\"", line);
}

static void sum_up(struct reader *reader) {
    struct wp_parser *parser = reader->parser;
    struct wp_profile *profile = parser->profile;
    const char *other = wp_profile_string(profile, reader->other_event);
    parser->line_number = 0;
    if (!profile->column_count && reader->skipped)
        wp_parser_reject(parser, EINVAL, "there is no event '%s'; one that it has is '%s'",
                         parser->event, other);
    else if (!profile->column_count)
        wp_parser_reject(parser, ENODATA, "there are no samples");
    else if (reader->skipped && !*parser->event)
        wp_profile_add_comment(profile,
                               WP_COMMENT_WARNING "Only the first event, %s, was read. Choose "
                                                  "another, such as %s, with --event.",
                               wp_profile_string(profile, reader->event), other);
    if (wp_profile_find_column(profile, "cpu") >= 0)
        wp_profile_add_comment(profile, "cpu_samples=%" PRIu64, reader->samples);
}

static void read_all(struct wp_parser *parser, bool rooted) {
    struct reader reader = {.parser = parser, .rooted = rooted};
    reader.labels[THREAD].key = wp_profile_add_string(parser->profile, WP_LABEL_THREAD);
    reader.labels[TID].key = wp_profile_add_string(parser->profile, WP_LABEL_TID);
    reader.labels[PID].key = wp_profile_add_string(parser->profile, WP_LABEL_PID);
    for (struct wp_scan line; wp_parser_next(parser, &line);) {
        struct header header;
        if (*line.at == '#')
            continue;
        /* perf indents frames, and nothing else, with a tab. */
        if (*line.at == '\t' || !parse_header(line, &header)) {
            read_frame(&reader, line);
        } else {
            end_sample(&reader);
            begin_sample(&reader, &header, line);
        }
    }
    end_sample(&reader);
    sum_up(&reader);
    wp_perf_frames_free(&reader.cache);
}

void wp_read_perf_script(struct wp_parser *parser) {
    read_all(parser, true);
}

void wp_read_perf_script_unrooted(struct wp_parser *parser) {
    read_all(parser, false);
}
