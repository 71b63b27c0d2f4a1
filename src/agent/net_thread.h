/* The endpoints and the pusher inside a host, on a thread whose sockets the host cannot close.
 * Ordinary code, under the control lock. */
#pragma once

#include "agent/reader_module.h"

/* Starts what the options ask for, unless it is running. */
int wp_net_thread_start(struct wp_error *error);
/* Pushes what is left first. */
void wp_net_thread_stop(void);
bool wp_net_thread_is_on(void);

/* What the endpoints serve. The last two are filled in, and the caller frees `command_line`. */
struct wp_net_host wp_net_thread_describe(const struct wp_reader_module *reading,
                                          struct wp_net_program *program,
                                          struct wp_buffer *command_line);

/* Signal-safe. */
void wp_net_thread_forked(void);
