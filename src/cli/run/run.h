/* Starts a program with the library preloaded, and collects from its whole tree. Ordinary code. */
#pragma once

#include "cli/common/command.h"

/* Returns the exit status. */
int wp_run_preloaded(struct wp_invocation *invocation);
