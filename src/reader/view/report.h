/* The text report and its sections. Ordinary code. */
#pragma once

#include "reader/analysis/label_groups.h"
#include "reader/view/page.h"

enum { WP_AMOUNT_CELL = 10, WP_SHARE_CELL = 7 };

/* wp_view_report for a given screen. */
int wp_report_write(const struct wp_profile *profile, const struct wp_options *options,
                    const struct wp_screen *screen, struct wp_buffer *out, struct wp_error *error);
