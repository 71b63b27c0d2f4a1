/* The text report and its sections. Ordinary code. */
#pragma once

#include "reader/analysis/label_groups.h"
#include "reader/view/page.h"

enum { WP_AMOUNT_CELL = 10, WP_SHARE_CELL = 7 };

/* wp_view_report for a given screen. */
int wp_report_write(const struct wp_profile *profile, const struct wp_options *options,
                    const struct wp_screen *screen, struct wp_buffer *out, struct wp_error *error);

/* The table that options->rank asks for, as text and as a member of the JSON. They append to
 * `warnings` if no sample has that key. */
void wp_put_ranking(struct wp_page *page, struct wp_stacks *stacks,
                    const struct wp_options *options, struct wp_buffer *warnings);
void wp_json_ranking(struct wp_buffer *out, struct wp_stacks *stacks,
                     const struct wp_options *options, struct wp_buffer *warnings);

/* Under the row of a function that hides most of a table, adds who is behind its `self`. The
 * figures end at `column`, and the lines follow `rank`. */
void wp_put_helper_callers(struct wp_page *page, struct wp_stacks *stacks,
                           const struct wp_measure *measure, const struct wp_part *part,
                           uint32_t site, int64_t self, int column, size_t rank);

/* A short table of the processes, if there are several. */
void wp_put_processes(struct wp_page *page, struct wp_stacks *stacks,
                      const struct wp_options *options);
