/* What a comparison shows, and what it cannot. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "options/options.h"
#include "reader/analysis/diff_join.h"

/* Adds warnings to diff->profile: of changes that could hide in the error, and of a program that
 * did not do its work. */
int wp_diff_add_doubts(struct wp_diff *diff, const struct wp_options *options,
                       struct wp_error *error);

/* Appends a sentence, ended by a NUL, for each type that grew by more than options->fail_over and
 * by more than chance. Fails if a side's program did not finish as it should. */
int wp_diff_judge(const struct wp_diff *diff, const struct wp_options *options,
                  struct wp_buffer *out, struct wp_error *error);
