/* py-spy tells a sleeping thread from a running one by its id in the kernel. Unless it pauses the
 * program, it has none before Python 3.11, and the wrong one across pid namespaces. It then counts
 * nearly every thread as running. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "pprof/profile.h"

/* As far as can be told before py-spy has run. */
bool wp_sleepers_would_count(pid_t pid);

/* Zeroes the samples of py-spy's that may be of sleeping threads. Returns whether there were any.
 */
bool wp_sleepers_remove(struct wp_profile *profile);
