/* jemalloc's heap_v2 and gperftools' heap files, which differ little. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/sample_types.h"
#include "reader/formats/heap.h"
#include "reader/formats/maps.h"
#include "reader/formats/readers.h"

#define JEMALLOC_MESSAGE "<jemalloc>:"
#define GPERFTOOLS_MESSAGE "%warn"

/* In the order of the columns. */
struct counts {
    struct amount {
        int64_t objects, bytes;
    } allocated, live;
};

/* "1: 64 [2: 128]" */
static bool take_counts(struct wp_scan *line, struct counts *counts) {
    return wp_scan_decimal(line, &counts->live.objects) && wp_scan_token(line, ":") &&
           wp_scan_decimal(line, &counts->live.bytes) && wp_scan_token(line, "[") &&
           wp_scan_decimal(line, &counts->allocated.objects) && wp_scan_token(line, ":") &&
           wp_scan_decimal(line, &counts->allocated.bytes) && wp_scan_token(line, "]");
}

/* "@ 0x1 0x2", all of them return addresses. */
static bool push_stack(struct wp_parser *parser, struct wp_scan line) {
    if (!wp_scan_token(&line, "@"))
        return false;
    for (uint64_t address; !parser->result && wp_scan_hex(&line, &address);)
        wp_parser_push_address(parser, address ? address - 1 : 0);
    return wp_scan_done(line);
}

static void set_columns(struct wp_profile *profile, bool with_allocated, int64_t rate) {
    for (int type = with_allocated ? WP_ALLOC_OBJECTS : WP_INUSE_OBJECTS; type <= WP_INUSE_SPACE;
         type++)
        wp_profile_add_column(profile, wp_type_info[type].name, wp_type_info[type].unit);
    profile->default_column = wp_profile_add_string(profile, wp_type_info[WP_INUSE_SPACE].name);
    profile->period_type.type = wp_profile_add_string(profile, "space");
    profile->period_type.unit = wp_profile_add_string(profile, "bytes");
    profile->period = WP_MAX(rate, 1);
    wp_profile_add_comment(profile, "heap_rate=%" PRId64, profile->period);
}

/* An allocation of size S is sampled with probability 1 - exp(-S / rate). Gives the estimates of
 * objects and of bytes, and their variances. */
static void unsample(struct wp_parser *parser, struct amount amount, int64_t *values,
                     double *variances) {
    int64_t rate = parser->profile->period;
    values[0] = amount.objects, values[1] = amount.bytes;
    if (rate <= 1 || !amount.objects || !amount.bytes)
        return;
    double objects = (double)amount.objects, bytes = (double)amount.bytes;
    double scale = -1 / expm1(-bytes / objects / (double)rate);
    if (WP_MAX(objects, bytes) * scale >= 0x1p62) {
        wp_parser_reject(parser, EOVERFLOW, "the counts are too large");
        return;
    }
    values[0] = llround(objects * scale), values[1] = llround(bytes * scale);
    variances[0] = objects * scale * (scale - 1);
    variances[1] = variances[0] * (bytes / objects) * (bytes / objects);
}

static void add_sample(struct wp_parser *parser, struct counts counts) {
    int64_t values[4];
    double variances[4] = {0};
    unsample(parser, counts.allocated, values, variances);
    unsample(parser, counts.live, values + 2, variances + 2);
    size_t first = WP_COUNT(values) - parser->profile->column_count;
    int64_t *sums = wp_parser_add(parser, values + first, NULL, 0);
    for (size_t i = first; i < WP_COUNT(values); i++)
        wp_parser_add_variance(parser, sums, i - first, variances[i]);
}

/* Gives the next line that does not start with `mark`, and says whether any did. */
static bool skip_messages(struct wp_parser *parser, const char *mark, struct wp_scan *line) {
    bool any = false;
    for (; wp_parser_next(parser, line); any = true)
        if (!wp_scan_starts(wp_scan_trim(*line), mark))
            return any;
    *line = wp_scan_of("");
    return any;
}

bool wp_is_jemalloc_heap(struct wp_scan line) {
    return wp_scan_token(&line, "heap_v2/") || wp_scan_token(&line, JEMALLOC_MESSAGE);
}

/* "t*: counts" sums all threads and "t3: counts [name]" is one of them. */
static bool take_thread_counts(struct wp_scan line, bool *all, struct counts *counts) {
    int64_t thread;
    return wp_scan_token(&line, "t") &&
           ((*all = wp_scan_take(&line, "*")) || wp_scan_decimal(&line, &thread)) &&
           wp_scan_take(&line, ":") && take_counts(&line, counts);
}

void wp_read_jemalloc_heap(struct wp_parser *parser) {
    struct wp_scan line = wp_scan_of("");
    struct counts counts;
    int64_t rate;
    bool all, awaiting_counts = false;
    skip_messages(parser, JEMALLOC_MESSAGE, &line);
    if (!wp_scan_token(&line, "heap_v2/") || !wp_scan_decimal(&line, &rate) ||
        !wp_parser_next(parser, &line) || !take_thread_counts(line, &all, &counts)) {
        wp_parser_reject(parser, EINVAL, "expected \"heap_v2/RATE\" and then jemalloc's totals");
        return;
    }
    set_columns(parser->profile, counts.allocated.objects, rate);
    while (wp_parser_next(parser, &line) && (awaiting_counts || !wp_is_maps_title(line))) {
        bool has_counts = take_thread_counts(line, &all, &counts);
        if (awaiting_counts && has_counts && all)
            add_sample(parser, counts);
        else if (awaiting_counts)
            wp_parser_expected(parser, "the stack's counts, as \"t*: 1: 64 [0: 0]\"", line);
        else if (has_counts ? all : !push_stack(parser, line))
            wp_parser_expected(parser, "a stack, as \"@ 0x1a 0x2b\"", line);
        awaiting_counts = !has_counts;
    }
    wp_read_maps(parser);
}

int wp_jemalloc_heap_parse(const void *bytes, size_t size, struct wp_profile **profile,
                           struct wp_error *error) {
    struct wp_parser parser;
    wp_parser_begin(&parser, bytes, size, error);
    if (!parser.result)
        wp_read_jemalloc_heap(&parser);
    return wp_parser_end(&parser, profile);
}

bool wp_is_gperftools_heap(struct wp_scan line) {
    return wp_scan_token(&line, "heap profile:") || wp_scan_token(&line, GPERFTOOLS_MESSAGE);
}

static bool read_gperftools_title(struct wp_parser *parser, struct wp_scan line) {
    struct counts totals;
    int64_t rate = 1;
    if (!wp_scan_token(&line, "heap profile:") || !take_counts(&line, &totals) ||
        !wp_scan_token(&line, "@"))
        return false;
    bool exact = wp_scan_token(&line, "heapprofile") || wp_scan_token(&line, "growth");
    if (!exact && !((wp_scan_token(&line, "heap_v2/") || wp_scan_token(&line, "heapz_v2/")) &&
                    wp_scan_decimal(&line, &rate)))
        return false;
    /* A sampled file only repeats the live counts in the place of the allocated ones. */
    bool repeats = !exact && totals.allocated.bytes == totals.live.bytes;
    set_columns(parser->profile, totals.allocated.objects && !repeats, rate);
    return true;
}

void wp_read_gperftools_heap(struct wp_parser *parser) {
    struct wp_scan line = wp_scan_of("");
    bool has_warned = skip_messages(parser, GPERFTOOLS_MESSAGE, &line);
    if (!read_gperftools_title(parser, line))
        wp_parser_expected(parser, "totals and then \"@ heapprofile\" or \"@ heap_v2/RATE\"", line);
    while (wp_parser_next(parser, &line) && !wp_is_maps_title(line)) {
        struct wp_scan rest = line;
        struct counts counts;
        if (take_counts(&rest, &counts) && push_stack(parser, rest))
            add_sample(parser, counts);
        else
            wp_parser_expected(parser, "counts and a stack, as \"1: 64 [1: 64] @ 0x1a\"", line);
    }
    if (has_warned && !parser->result && !parser->profile->samples.count)
        wp_parser_reject(parser, ENODATA,
                         "gperftools took no heap samples, because sampling was off; run the "
                         "program with TCMALLOC_SAMPLE_PARAMETER=524288");
    wp_read_maps(parser);
}
