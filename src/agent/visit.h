/* Recording for `wickprof attach`, for as long as that command lives. Ordinary code, under the
 * control lock, except as noted. */
#pragma once

#include <stdbool.h>

/* Whether that command has loaded this library, which then starts only when it is told to. No lock.
 */
bool wp_visit_is_cause_of_loading(void);

/* For the thread that waits for the command's end. Where it cannot start, the visit ends. */
void wp_visit_pause(void);
void wp_visit_resume(void);

/* Stops recording, and leaves the host as it was. */
void wp_visit_end(void);

/* In a child, before the recorders hear of it. Signal-safe. */
void wp_visit_forked(void);
