/* A line on standard error that says what a command is busy with, once the work has taken long.
 * It shows only on a terminal. Ordinary code, for one thread. */
#pragma once

#include "options/options.h"

/* Shows "wickprof: reading PATH, 3 s" until wp_progress_end, which erases it. Not when quiet. */
void wp_progress_begin(const struct wp_options *options, const char *verb, const char *path);
void wp_progress_end(void);
