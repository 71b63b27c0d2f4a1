/* A sample is a header and then its frames. Lines are told apart by their form, so blank lines and
 * indentation do not matter. */
#include <errno.h>
#include <inttypes.h>

#include "pprof/vocabulary.h"
#include "reader/formats/perf_frames.h"
#include "reader/formats/perf_header.h"
#include "reader/formats/readers.h"

#define USUAL_FIELDS "-F comm,tid,time,period,event,ip,sym,dso"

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

bool wp_is_perf_script(struct wp_scan line) {
    struct wp_perf_header header;
    /* A folded stack can have the same words in a frame, but ends in a count and has semicolons. */
    return wp_perf_header_parse(line, &header) && !(wp_is_folded(line) && wp_scan_find(line, ";"));
}

/* Each kind of core has an event of its own. They are one, unless the user has named a kind. */
static struct wp_scan event_of(const struct reader *reader, const struct wp_perf_header *header) {
    const char *wanted = reader->parser->event;
    return *wanted && wp_scan_starts(header->event, wanted)
               ? header->event
               : wp_perf_event_of_any_core(header->event);
}

static void choose_event(struct reader *reader, const struct wp_perf_header *header) {
    struct wp_profile *profile = reader->parser->profile;
    struct wp_scan event = event_of(reader, header);
    reader->event = wp_parser_string(reader->parser, event);
    reader->has_period = header->period >= 0;
    uint32_t name =
        event.at == header->event.at
            ? reader->event
            : wp_parser_string(reader->parser,
                               wp_scan_until(&(struct wp_scan){event.at, event.end}, '/'));
    if (!reader->has_period)
        wp_profile_add_column(profile, "samples", "count");
    else if (wp_perf_event_is(event, "cpu-clock") || wp_perf_event_is(event, "task-clock"))
        wp_profile_add_column(profile, "cpu", "nanoseconds");
    else
        wp_profile_add_column(profile, name ? wp_profile_string(profile, name) : "events", "count");
}

static bool is_wanted(struct reader *reader, const struct wp_perf_header *header) {
    struct wp_parser *parser = reader->parser;
    struct wp_scan event = event_of(reader, header);
    if (!parser->profile->column_count &&
        (!*parser->event || wp_perf_event_is(event, parser->event)))
        choose_event(reader, header);
    if (parser->profile->column_count &&
        wp_scan_is(event, wp_profile_string(parser->profile, reader->event)))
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

/* perf leaves out the file of every frame, or else only of one that was inlined. */
static void check_last_frame(struct reader *reader) {
    if (reader->cache.lacks_file && reader->cache.has_seen_file)
        wp_parser_reject(
            reader->parser, EINVAL,
            "a frame does not end in \"(file)\" as the others do; is the file truncated?");
    reader->cache.lacks_file = false;
}

static void end_sample(struct reader *reader) {
    if (reader->state != READING)
        return;
    check_last_frame(reader);
    if (reader->rooted && reader->labels[THREAD].text)
        wp_parser_push(reader->parser, reader->root);
    struct wp_label labels[LABEL_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < LABEL_COUNT; i++)
        if (reader->labels[i].text)
            labels[count++] = reader->labels[i];
    int64_t *sums = wp_parser_add(reader->parser, &reader->weight, labels, count);
    wp_parser_add_variance(reader->parser, sums, 0,
                           (double)reader->weight * (double)reader->weight);
    reader->samples++;
}

/* With -F addr, another address comes before the frame's. */
static struct wp_scan without_data_address(struct wp_scan more) {
    enum { PADDED = 16 };
    struct wp_scan rest = more;
    uint64_t address;
    if (!wp_scan_hex(&rest, &address))
        return more;
    struct wp_scan frame = rest;
    return wp_scan_hex(&rest, &address) && rest.at - frame.at >= PADDED && wp_scan_starts(rest, " ")
               ? frame
               : more;
}

static void begin_sample(struct reader *reader, const struct wp_perf_header *header,
                         struct wp_scan line) {
    reader->state = SKIPPING;
    if (header->is_ambiguous)
        wp_parser_reject(reader->parser, EINVAL,
                         "with no time, a thread's name cannot be told from its id; run perf "
                         "script with " USUAL_FIELDS);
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
    reader->frame_in_header = wp_perf_frames_push(&reader->cache, reader->parser,
                                                  without_data_address(header->more), reader->java);
    if (had_frame && !reader->frame_in_header)
        wp_parser_expected(reader->parser, "a sample that ends in a frame", line);
}

static bool read_frame(struct reader *reader, struct wp_scan line) {
    uint64_t address;
    if (reader->state != READING)
        return reader->state == SKIPPING && wp_scan_hex(&line, &address) &&
               wp_scan_starts(line, " ");
    if (reader->frame_in_header)
        reader->parser->frames.count = reader->cache.lacks_file = 0;
    reader->frame_in_header = false;
    check_last_frame(reader);
    return wp_perf_frames_push(&reader->cache, reader->parser, line, reader->java);
}

static void read_line(struct reader *reader, struct wp_scan line) {
    struct wp_perf_header header;
    /* perf indents frames, and nothing else, with a tab. */
    if (*line.at == '\t' && read_frame(reader, line))
        return;
    if (wp_perf_header_parse(line, &header)) {
        end_sample(reader);
        begin_sample(reader, &header, line);
        return;
    }
    bool is_comment = *line.at == '#' || *line.at == '|'; /* the latter is of -F srccode */
    if (!is_comment &&
        !(reader->state != NOTHING &&
          wp_perf_frames_take_source(&reader->cache, reader->parser, line)) &&
        !read_frame(reader, line))
        wp_parser_expected(
            reader->parser,
            "a perf sample or a frame, as perf script prints them with " USUAL_FIELDS, line);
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
    for (struct wp_scan line; wp_parser_next(parser, &line);)
        read_line(&reader, line);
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
