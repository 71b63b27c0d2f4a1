/* A profile in any output format. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/options.h"
#include "pprof/profile.h"

/* In the order of the `format` option's words. */
enum wp_format {
    WP_FORMAT_AUTO,
    WP_FORMAT_PPROF,
    WP_FORMAT_FOLDED,
    WP_FORMAT_SVG,
    WP_FORMAT_HTML,
    WP_FORMAT_TXT,
    WP_FORMAT_JSON,
};

/* The format with this suffix, such as "svg" or "pb.gz". The error lists the suffixes. */
int wp_format_named(const char *suffix, enum wp_format *format, struct wp_error *error);

/* The format of a file: by its suffix, else by the `format` option, else pprof if it has no
 * suffix. Never WP_FORMAT_AUTO. */
int wp_format_of(const char *path, const struct wp_options *options, enum wp_format *format,
                 struct wp_error *error);

/* Appends the profile to `out`. No filter is applied. */
int wp_render(const struct wp_profile *profile, enum wp_format format,
              const struct wp_options *options, struct wp_buffer *out, struct wp_error *error);

/* wp_format_of, wp_render and wp_file_write. */
int wp_render_to_file(const struct wp_profile *profile, const char *path,
                      const struct wp_options *options, struct wp_error *error);
