/* Machine words: the header 0, 3, 0, period, 0; records of count, depth and addresses; the trailer
 * 0, 1, 0. The memory map follows as text. */
#include <errno.h>
#include <inttypes.h>

#include "reader/formats/maps.h"
#include "reader/formats/readers.h"

enum { MAX_PERIOD_MICROSECONDS = 1000000000 };

struct words {
    struct wp_scan bytes;
    size_t width;
    bool big_endian;
};

static bool take_word(struct words *words, uint64_t *word) {
    if (wp_scan_size(words->bytes) < words->width)
        return false;
    *word = 0;
    for (size_t i = 0; i < words->width; i++)
        *word = *word << 8 | (uint8_t)words->bytes.at[words->big_endian ? i : words->width - 1 - i];
    words->bytes.at += words->width;
    return true;
}

static bool take_exactly(struct words *words, uint64_t wanted) {
    uint64_t word;
    return take_word(words, &word) && word == wanted;
}

/* Finds the writer's word size and byte order, and stops before the period. */
static bool take_magic(struct wp_scan start, struct words *words) {
    for (unsigned layout = 0; layout < 4; layout++) {
        *words = (struct words){start, layout & 1 ? 4 : 8, layout & 2};
        if (take_exactly(words, 0) && take_exactly(words, 3) && take_exactly(words, 0))
            return true;
    }
    return false;
}

bool wp_is_gperftools_cpu(struct wp_scan start) {
    struct words words;
    return take_magic(start, &words);
}

/* Returns what is wrong, or NULL after the trailer. */
static const char *read_records(struct wp_parser *parser, struct words *words, int64_t *samples) {
    for (uint64_t count, depth; take_word(words, &count) && take_word(words, &depth);) {
        if (!count && depth == 1)
            return take_exactly(words, 0) ? NULL : "malformed trailer";
        uint64_t leaf = 0, address;
        for (uint64_t i = 0; i < depth && !parser->result; i++) {
            if (!take_word(words, &address))
                return "it is truncated";
            /* The leaf was interrupted and the rest are return addresses. Some unwinders give the
             * leaf twice. */
            if (!i)
                wp_parser_push_address(parser, leaf = address);
            else if (address && (i > 1 || address != leaf))
                wp_parser_push_address(parser, address - 1);
        }
        int64_t time;
        if (__builtin_mul_overflow(count, parser->profile->period, &time))
            return "a count is too large";
        wp_parser_add_variance(parser, wp_parser_add(parser, &time, NULL, 0), 0,
                               (double)time * (double)parser->profile->period);
        if (parser->result)
            return NULL;
        *samples += (int64_t)count;
    }
    return "it is truncated; did the program end before it stopped the profiler?";
}

void wp_read_gperftools_cpu(struct wp_parser *parser) {
    struct wp_profile *profile = parser->profile;
    struct words words;
    uint64_t period;
    int64_t samples = 0;
    const char *problem = "malformed header";
    if (take_magic(parser->unread, &words) && take_word(&words, &period) && period &&
        period <= MAX_PERIOD_MICROSECONDS && take_exactly(&words, 0)) {
        wp_profile_add_column(profile, "cpu", "nanoseconds");
        profile->period_type = profile->columns[0];
        profile->period = (int64_t)period * 1000;
        problem = read_records(parser, &words, &samples);
    }
    if (problem)
        wp_parser_reject(parser, EINVAL, "byte %td of the gperftools CPU profile: %s",
                         words.bytes.at - parser->unread.at, problem);
    wp_profile_add_comment(profile, "cpu_samples=%" PRId64, samples);
    parser->unread = words.bytes;
    wp_read_maps(parser);
}
