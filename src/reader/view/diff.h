/* Draws a comparison. Ordinary code. */
#pragma once

#include "reader/analysis/diff_join.h"
#include "reader/view/page.h"

/* These append to `out`. The SVG and folded stacks show the main column. */
int wp_diff_report(const struct wp_diff *diff, const struct wp_options *options,
                   const struct wp_screen *screen, struct wp_buffer *out, struct wp_error *error);
int wp_diff_json(const struct wp_diff *diff, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error);
int wp_diff_svg(const struct wp_diff *diff, const struct wp_options *options, struct wp_buffer *out,
                struct wp_error *error);
int wp_diff_html(const struct wp_diff *diff, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error);
/* Lines of "root;leaf BEFORE AFTER". */
int wp_diff_folded(const struct wp_diff *diff, const struct wp_options *options,
                   struct wp_buffer *out, struct wp_error *error);
