/* A profile in any output format. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/output_file.h"
#include "options/options.h"
#include "pprof/profile.h"

struct wp_diff;

/* The writers append to `out`, and apply no filter. */
struct wp_format {
    const char *name;     /* as the `format` option has it */
    const char *suffixes; /* with spaces around each; the first is the one to suggest */
    const char *content_type;
    bool is_binary;
    int (*write)(const struct wp_profile *profile, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error);
    /* NULL refuses a diff. */
    int (*write_diff)(const struct wp_diff *diff, const struct wp_options *options,
                      struct wp_buffer *out, struct wp_error *error);
};

/* The format with this suffix, such as "svg" or "pb.gz". The error lists the suffixes. */
int wp_format_named(const char *suffix, const struct wp_format **format, struct wp_error *error);

/* The format of a file: by its suffix, else by the `format` option, else pprof if it has no suffix.
 */
int wp_format_of(const char *path, const struct wp_options *options,
                 const struct wp_format **format, struct wp_error *error);

/* Where a suffix such as ".folded.gz" begins, and its format; NULL if the name has none. */
const char *wp_compressed_suffix(const char *path, const struct wp_format **format);

/* Compresses what a format wrote, if the file's name ends in .gz and the format does not. */
int wp_compress_for(const char *path, const struct wp_format *format, struct wp_buffer *bytes,
                    struct wp_error *error);

/* What a report or a diff prints: NULL for the text, which then suits the terminal. */
const struct wp_format *wp_format_printed(const struct wp_options *options);

/* ".txt, .json", for a message. */
const char *wp_format_suffixes(bool for_diff, char text[static 128]);

/* Writes the profile in the format that its name calls for. */
int wp_render_to_file(const struct wp_profile *profile, const char *path,
                      const struct wp_options *options, struct wp_error *error);
/* The same on other terms than wp_file_write's. */
int wp_render_to_file_on(const struct wp_file_terms *terms, const struct wp_profile *profile,
                         const char *path, const struct wp_options *options,
                         struct wp_error *error);
