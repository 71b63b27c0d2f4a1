/* `wickprof run` with another profiler taking the samples. Ordinary code. */
#pragma once

#include "cli/common/command.h"

/* For a run with `driver` or `pid` set. Returns the exit status. */
int wp_driver_run(struct wp_invocation *invocation);
