/* Where a detached collector's messages go. It must not keep the host's stderr open, so it borrows
 * that for each message, and failing that writes to the system's log. Ordinary code. */
#pragma once

#include <sys/types.h>

/* Notes which file our stderr is, while it is still the host's, and takes over wp_log. */
void wp_host_stderr_begin(pid_t host);

/* Borrows from another process from now on. */
void wp_host_stderr_follow(pid_t pid);
