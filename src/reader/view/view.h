/* What people read: the report, the flame graph and the HTML page. Ordinary code.
 *
 * Each appends to `out` and takes its settings from `options`. None applies the filters: the
 * caller does, once, with wp_filter_apply. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "options/options.h"
#include "pprof/profile.h"

/* `terminal` is the descriptor that the text is for, which decides width and colour, or -1. */
int wp_view_report(const struct wp_profile *profile, const struct wp_options *options, int terminal,
                   struct wp_buffer *out, struct wp_error *error);
int wp_view_json(const struct wp_profile *profile, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error);
int wp_view_svg(const struct wp_profile *profile, const struct wp_options *options,
                struct wp_buffer *out, struct wp_error *error);
int wp_view_html(const struct wp_profile *profile, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error);
