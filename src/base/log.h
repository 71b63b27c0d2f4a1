/* One-line messages for the user. Ordinary code. */
#pragma once

#include "base/compiler.h"

enum wp_log_level { WP_LOG_ERROR, WP_LOG_WARNING, WP_LOG_INFO };

enum { WP_LOG_LINE = 1200 }; /* the longest message */

typedef void wp_log_sink(enum wp_log_level level, const char *message);

/* Control characters in the message become '?', so users' text cannot drive a terminal. */
void wp_log(enum wp_log_level level, const char *format, ...) WP_PRINTF(2);

/* Sends messages to `sink` instead of wp_log_to_stderr. */
void wp_log_set_sink(wp_log_sink *sink);

/* Writes "wickprof: message" in one call, without stdio. */
void wp_log_to(int fd, enum wp_log_level level, const char *message);
void wp_log_to_stderr(enum wp_log_level level, const char *message);
