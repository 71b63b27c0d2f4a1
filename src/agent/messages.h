/* Where the library's messages go: the user's callback, else stderr. Ordinary code.
 *
 * Threads with a descriptor table of their own can reach neither, so every message is held until
 * the worker or a caller of the API delivers it. */
#pragma once

#include <wickprof.h>

#include "base/log.h"

/* A wp_log_sink. */
void wp_messages_hold(enum wp_log_level level, const char *message);
void wp_messages_deliver(void);

/* `wake`, unless NULL, is called for each message that is held. */
void wp_messages_set_courier(void (*wake)(void));
void wp_messages_set_callback(wick_log_fn *callback, void *user);

/* Straight to stderr, with no lock and no memory. */
void wp_messages_print(enum wp_log_level level, const char *text);

/* Signal-safe. */
void wp_messages_forked(void);
