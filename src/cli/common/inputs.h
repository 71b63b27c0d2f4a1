/* The profiles that commands are given. Ordinary code. */
#pragma once

#include "base/error.h"
#include "options/options.h"
#include "pprof/profile.h"

/* Zeroed but for the options, it is ready. It keeps binaries open from one profile to the next. */
struct wp_inputs {
    const struct wp_options *options;
    struct wp_symbolizer *symbolizer;
    bool completes; /* also adds to what has names already, as a debug_dir makes it do */
};

/* Unless options->symbols is none, names the bare addresses of a profile that was read from `path`,
 * from the files on this machine. *profile may be replaced. */
int wp_inputs_name(struct wp_inputs *inputs, const char *path, struct wp_profile **profile,
                   struct wp_error *error);
void wp_inputs_end(struct wp_inputs *inputs);
