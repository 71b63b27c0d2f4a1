/* The two ways to another process's profile. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "options/options.h"
#include "pprof/source.h"

struct wp_remote_source {
    struct wp_source source; /* first, so that a source is its wp_remote_source */
    void (*close)(struct wp_remote_source *remote);
};

/* NULL if the process has no collector that answers. */
struct wp_remote_source *wp_ask_collector(pid_t pid, const struct wp_options *options);

int wp_read_memory(pid_t pid, const struct wp_options *options, struct wp_remote_source **remote,
                   struct wp_error *error);
