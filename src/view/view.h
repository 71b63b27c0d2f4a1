/* What people read: the report, the flame graph and the HTML page. Ordinary code.
 *
 * Each appends to `out` and takes its settings from `options`. None applies the filters: the
 * caller does, once, with wp_view_filter. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/options.h"
#include "pprof/profile.h"

/* Fails for a bad pattern or label filter, so that it is refused before a program starts. */
int wp_view_check(const struct wp_options *options, struct wp_error *error);

/* Replaces *profile with what the filter options leave of it, and frees the old one. It does
 * nothing when none is set. `types` is not among them: see wp_view_select_types. */
int wp_view_filter(struct wp_profile **profile, const struct wp_options *options,
                   struct wp_error *error);

/* Likewise keeps only the columns that `types` names, by their own name, by wickprof's name for
 * Go's, or by group. The error lists the profile's. */
int wp_view_select_types(struct wp_profile **profile, const char *types, struct wp_error *error);

/* The column that a view with room for only one shows. */
size_t wp_view_main_column(const struct wp_profile *profile);

/* For an output that has no labels. If `column` holds gauges that must not be added up, *apart is a
 * new profile of that column alone, with each ended process as a root frame; otherwise NULL. */
int wp_view_keep_apart(const struct wp_profile *profile, size_t column, struct wp_profile **apart,
                       struct wp_error *error);

/* `terminal` is the descriptor that the text is for, which decides width and colour, or -1. */
int wp_view_report(const struct wp_profile *profile, const struct wp_options *options, int terminal,
                   struct wp_buffer *out, struct wp_error *error);
int wp_view_json(const struct wp_profile *profile, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error);
int wp_view_svg(const struct wp_profile *profile, const struct wp_options *options,
                struct wp_buffer *out, struct wp_error *error);
int wp_view_html(const struct wp_profile *profile, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error);
