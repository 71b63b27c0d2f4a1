/* A seccomp filter that we were started under cannot be read, but the program has it too. So a
 * child that we can spare tries the recorder's calls. Ordinary code. */
#pragma once

#include "options/options.h"
#include "store/greeting.h"

/* Finds the calls that kill, and adds them to this process's own list: see base/sandbox.h. */
void wp_probe_filters(const struct wp_options *options, struct wp_forbidden_calls *forbidden);
