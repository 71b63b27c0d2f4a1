/* What runs beside the recorders: the dump signal, timed dumps, endpoints and pushes. Ordinary
 * code, under the control lock. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Whether a collector that a plain preload has started writes this process's files. */
bool wp_background_leave_files_to_collector(void);

/* Whether this process writes files by itself: at exit, and at each interval. */
bool wp_background_write_files(void);

/* Makes what runs agree with the options and the running types. */
int wp_background_update(struct wp_error *error);

/* Ends every thread of theirs. */
void wp_background_stop(void);
