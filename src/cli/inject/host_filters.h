/* A host's seccomp filters, which could kill it for a call that our threads make. Ordinary code. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/sandbox.h"

/* Says whether it has any, and refuses those that we could not read. */
int wp_host_filters_find(pid_t pid, bool *has_filters, struct wp_error *error);

/* Reads those of a thread that we have stopped, and refuses any that could kill it for what loading
 * the library takes. `text` is for the library, which then keeps its other calls within them. */
int wp_host_filters_judge(pid_t tid, char text[static WP_SANDBOX_TEXT_MAX], struct wp_error *error);
