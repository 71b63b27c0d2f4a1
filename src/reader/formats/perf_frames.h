/* The frame lines of `perf script`: "ADDRESS symbol+0x1f (file)". Ordinary code. */
#pragma once

#include "reader/formats/parser.h"

struct wp_perf_meaning {
    uint32_t first, count;     /* in `locations` */
    bool has_file, is_inlined; /* the latter in the file's place */
};

/* The same few lines come up again and again, so each is worked out once. A zeroed one is empty. */
struct wp_perf_frames {
    struct wp_profile *texts; /* only its string table is used, to number the lines */
    WP_VEC(struct wp_perf_meaning) meanings;
    WP_VEC(uint32_t) locations;
    bool has_seen_file;
    bool lacks_file; /* the latest frame, and no source line has said that it was inlined */
};

/* Pushes the line's frames, or returns false when it is not a frame line. `java` says that the
 * command is a JVM, whose class names lose their leading L. */
bool wp_perf_frames_push(struct wp_perf_frames *cache, struct wp_parser *parser,
                         struct wp_scan line, bool java);
/* Gives the latest frame its place, or returns false when the line is not one of -F srcline. */
bool wp_perf_frames_take_source(struct wp_perf_frames *cache, struct wp_parser *parser,
                                struct wp_scan line);
void wp_perf_frames_free(struct wp_perf_frames *cache);
