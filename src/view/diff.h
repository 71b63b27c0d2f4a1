/* Two profiles compared, with functions matched by name. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/options.h"
#include "pprof/profile.h"
#include "view/page.h"

/* The sample types that two profiles share, with the samples of both. */
struct wp_diff {
    struct wp_profile *profile;
    size_t after_count; /* the second profile's samples come first */
};

/* Fails when they share no sample type. `live` is as for wp_put_warnings. The caller frees
 * diff->profile, whatever happens. */
int wp_diff_join(struct wp_diff *diff, const struct wp_profile *before,
                 const struct wp_profile *after, bool live, struct wp_error *error);

/* These append to `out`. The last two show the main column. */
int wp_diff_report(const struct wp_diff *diff, const struct wp_options *options,
                   const struct wp_screen *screen, struct wp_buffer *out, struct wp_error *error);
int wp_diff_json(const struct wp_diff *diff, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error);
int wp_diff_svg(const struct wp_diff *diff, const struct wp_options *options, struct wp_buffer *out,
                struct wp_error *error);
/* Lines of "root;leaf BEFORE AFTER". */
int wp_diff_folded(const struct wp_diff *diff, const struct wp_options *options,
                   struct wp_buffer *out, struct wp_error *error);

/* Appends a sentence, ended by a NUL, for each type that grew by more than options->fail_over. */
int wp_diff_judge(const struct wp_diff *diff, const struct wp_options *options,
                  struct wp_buffer *out, struct wp_error *error);
