/* The process's command line and title, from which a reader tells its role. */
#pragma once

#include "store/writer.h"

/* Ordinary code, at start-up. */
void wp_command_init(void);

/* Signal-safe: enter the command line as it was then, and the title if that has changed. */
void wp_command_enter(struct wp_store *store);
void wp_command_copy_title(struct wp_store *store);
