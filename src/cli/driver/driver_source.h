/* A driver's tool as a source. Ordinary code.
 *
 * A thread of its own runs the tool and adds up what it gives. The spies write only when they end,
 * so they record in rounds, and a read ends the present one. */
#pragma once

#include "cli/driver/driver_tool.h"
#include "pprof/source.h"

/* `tool` must outlive the source. NULL for lack of memory or descriptors. */
struct wp_source *wp_driver_source_new(struct wp_tool *tool);

/* Starts the tool on its target. Only the source uses the tool from now until it finishes. The
 * thread inherits the caller's signal mask. */
int wp_driver_source_start(struct wp_source *source, struct wp_error *error);

/* Stops the tool and takes its last samples; they can still be read. */
void wp_driver_source_finish(struct wp_source *source);
/* Profiles from now on say that the program ended with this status, as waitpid gives it. */
void wp_driver_source_note_ending(struct wp_source *source, int wait_status);
/* Only after it has finished. */
void wp_driver_source_free(struct wp_source *source);
