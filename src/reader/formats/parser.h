/* What the readers of foreign formats share: lines in, samples out, and the first failure.
 * Ordinary code.
 *
 * After a failure there are no more lines and nothing more is added, so a reader need not check
 * each step. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "pprof/limits.h"
#include "pprof/profile.h"
#include "reader/formats/scan.h"

struct wp_parser {
    struct wp_scan unread;
    int fd;                /* where more comes from, or -1 */
    struct gzFile_s *gzip; /* when set, it reads `fd`, with no limit on expansion */
    struct wp_buffer window;
    size_t line_number;

    const char *event; /* the event or map to read; empty for the first */
    bool annotate;     /* add _[k] and _[j] to kernel and JIT frames */

    struct wp_profile *profile;
    WP_VEC(uint32_t) frames; /* the next sample's, leaf first */
    struct wp_buffer name;   /* room to put a name together */
    struct wp_sizes totals;

    struct wp_error *error;
    int result;
};

/* Starts on bytes that stay the caller's. To read a descriptor instead, give none and set `fd`. */
void wp_parser_begin(struct wp_parser *parser, const void *bytes, size_t size,
                     struct wp_error *error);
/* Frees the parser and, unless it failed, gives the caller the profile. */
int wp_parser_end(struct wp_parser *parser, struct wp_profile **profile);

/* Reads until `unread` holds `size` bytes or the input ends. Earlier lines are then gone. */
void wp_parser_fill(struct wp_parser *parser, size_t size);
/* Gives the next line that is not blank, less its trailing blanks. It lasts until the next call. */
bool wp_parser_next(struct wp_parser *parser, struct wp_scan *line);

/* Fails, naming the present line if there is one. */
void wp_parser_reject(struct wp_parser *parser, int code, const char *format, ...) WP_PRINTF(3);
/* Fails with "expected WHAT" and the start of the line. */
void wp_parser_expected(struct wp_parser *parser, const char *what, struct wp_scan line);
/* Fails when `succeeded` is false or the profile ran out of memory. Returns whether all is well. */
bool wp_parser_allocated(struct wp_parser *parser, bool succeeded);

/* Adds the text to the profile's strings. */
uint32_t wp_parser_string(struct wp_parser *parser, struct wp_scan text);

/* These add the caller of the frames so far. */
void wp_parser_push(struct wp_parser *parser, uint32_t location);
void wp_parser_push_name(struct wp_parser *parser, struct wp_scan name);
void wp_parser_push_source(struct wp_parser *parser, uint32_t name, uint32_t file, int64_t line);
void wp_parser_push_address(struct wp_parser *parser, uint64_t address);

/* Turns round the frames from `first` up to `end`. */
void wp_parser_reverse(struct wp_parser *parser, size_t first, size_t end);

/* Adds the frames as a sample with a value for each column, and empties them. Returns the sample's
 * sums, or NULL. */
int64_t *wp_parser_add(struct wp_parser *parser, const int64_t *values,
                       const struct wp_label *labels, size_t label_count);

/* For a format that knows its samples: adds to the error of what wp_parser_add has returned. */
void wp_parser_add_variance(struct wp_parser *parser, int64_t *sums, size_t column,
                            double variance);
