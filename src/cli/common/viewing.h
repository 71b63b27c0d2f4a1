/* The steps that the commands which show or write a profile share. Ordinary code. */
#pragma once

#include "base/error.h"
#include "cli/common/history.h"
#include "options/options.h"
#include "pprof/profile.h"

/* Refuses bad filters, times and outputs before any input is read, and gives the period. */
int wp_viewing_check(const struct wp_options *options, struct wp_period *period,
                     struct wp_error *error);

/* Reads a period and applies `types` and the filters. The caller frees *profile, whatever happens.
 */
int wp_viewing_load(struct wp_history *history, const struct wp_period *period,
                    struct wp_profile **profile, struct wp_error *error);

/* The same for operands, which it opens and closes. */
int wp_viewing_load_all(char *const *operands, int count, const struct wp_options *options,
                        const struct wp_period *period, struct wp_profile **profile,
                        struct wp_error *error);

/* Says that a file was written, unless it is standard output or `quiet` is set. */
void wp_viewing_wrote(const struct wp_options *options, const char *path);

/* Logs the profile's warnings, for when no view shows them. */
void wp_viewing_warn(const struct wp_profile *profile);
