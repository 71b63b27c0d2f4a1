/* Reads the profile of a process that has the library, and of its descendants, with no signal and
 * no help from them, so they may be stopped or deadlocked. Ordinary code. */
#pragma once

#include <sys/types.h>

#include "options/options.h"
#include "pprof/source.h"

int wp_parse_pid(const char *text, pid_t *pid, struct wp_error *error);

/* Asks the process's collector, or else reads their memory. A read gives -ESRCH once they are gone.
 */
int wp_remote(pid_t pid, const struct wp_options *options, struct wp_source **source,
              struct wp_error *error);
/* The second way only. */
int wp_remote_directly(pid_t pid, const struct wp_options *options, struct wp_source **source,
                       struct wp_error *error);
void wp_detach(struct wp_source *source);
